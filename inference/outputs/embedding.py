"""A vector of length 1."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .numbers import Output, rows


class Embedding(Output):
    name, tensors = "embedding", ("embedding",)

    def part(self, head: Any, answer: Any, top: int | None, least: float) -> list[float]:
        return answer[0].astype(float).round(6).tolist()

    def summary(self, part: list[float], most: int) -> str:
        return f"an embedding of {len(part)} numbers"

    def agreement(self, first: Sequence[Any], second: Sequence[Any], thresholds: tuple[float, float]) -> float:
        return float((rows(first) * rows(second)).sum(1).mean().clip(0, 1))

    def drift(self, first: Sequence[Any], second: Sequence[Any]) -> float:
        return float(np.linalg.norm(rows(first) - rows(second), axis=1).mean() / 2)
