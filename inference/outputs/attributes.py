"""A probability for each attribute."""

from collections.abc import Sequence
from typing import Any

from .numbers import Output, best_scores, rows


class Attributes(Output):
    name, tensors = "attributes", ("scores",)

    def part(self, head: Any, answer: Any, top: int | None, least: float) -> dict[str, float]:
        return dict(best_scores(head, answer, None, least))

    def summary(self, part: dict[str, float], most: int) -> str:
        return ", ".join([name for name, score in part.items() if score >= 0.5][: 3 * most]) or "no attribute"

    def agreement(self, first: Sequence[Any], second: Sequence[Any], thresholds: tuple[float, float]) -> float:
        return float(((rows(first) >= 0.5) == (rows(second) >= 0.5)).mean())
