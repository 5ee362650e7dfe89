"""Probabilities of classes, which add up to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .numbers import Output, best_scores, rows


@dataclass(frozen=True)
class Class:
    label: str
    score: float


class Classes(Output):
    name, tensors = "classes", ("scores",)

    def part(self, head: Any, answer: Any, top: int | None, least: float) -> Any:
        return [Class(*pair) for pair in best_scores(head, answer, top, least)]

    def as_json(self, part: Any) -> dict[str, Any]:
        return {"classes": list(map(vars, part))}

    def summary(self, part: Any, most: int) -> str:
        return ", ".join(f"{found.label} {found.score:.2f}" for found in part[:most]) or "no class"

    def agreement(self, first: Sequence[Any], second: Sequence[Any], thresholds: tuple[float, float]) -> float:
        return float((rows(first).argmax(1) == rows(second).argmax(1)).mean())

    def drift(self, first: Sequence[Any], second: Sequence[Any]) -> float:
        return float(np.abs(rows(first) - rows(second)).sum(1).mean() / 2)
