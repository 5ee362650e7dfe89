"""Named numbers: the plainest kind of answer, which the others change."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ..description import HeadDescription
    from ..drawing import Canvas


class Output:
    """An answer is one picture's tensors, as `tensors` lists them. A part is the same with names, as users get it."""

    name = "numbers"
    tensors: tuple[str, ...] = ("numbers",)

    def rescaled(self, answer: Any, scale: np.ndarray, shift: np.ndarray | float = 0) -> Any:
        """In another frame. Both are for left, top, right and bottom."""
        return answer

    def limited(self, answer: Any, places: np.ndarray) -> Any:
        """With only the classes at these places."""
        return (answer[0][places], *answer[1:])

    def part(self, head: "HeadDescription", answer: Any, top: int | None, least: float) -> Any:
        """With at most `top` alternatives, and no score below `least`."""
        return dict(zip(head.classes, answer[0].astype(float).round(6).tolist(), strict=True))

    def as_json(self, part: Any) -> dict[str, Any]:
        return {self.name: part}

    def summary(self, part: Any, most: int) -> str:
        return ", ".join(f"{name} {value:.4g}" for name, value in list(part.items())[: 3 * most])

    def draw(self, canvas: "Canvas", part: Any) -> None:
        canvas.caption(self.summary(part, 1))

    def agreement(self, first: Sequence[Any], second: Sequence[Any], thresholds: tuple[float, float]) -> float | None:
        """From 0 to 1, between two models' answers for the same pictures. None where neither reports anything."""
        return max(0, 1 - self.drift(first, second))

    def drift(self, first: Sequence[Any], second: Sequence[Any]) -> float:
        """The mean change in scores, which shows what a handful of pictures would hide from `agreement`."""
        return float(np.abs(rows(first) - rows(second)).mean() / max(1, np.abs(rows(first)).max()))


def rows(answers: Sequence[Any]) -> np.ndarray:
    return np.stack([answer[0] for answer in answers])


def best_scores(head: "HeadDescription", answer: Any, top: int | None, least: float) -> list[tuple[str, float]]:
    best = np.argsort(-answer[0], kind="stable")[:top]
    pairs = zip(best.tolist(), answer[0][best].tolist(), strict=True)
    return [(head.classes[index], round(score, 4)) for index, score in pairs if score >= least]
