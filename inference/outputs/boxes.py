"""Boxes, each with a class and a score."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..overlaps import Boxes, overlaps
from .numbers import Output

if TYPE_CHECKING:
    from ..drawing import Canvas
    from ..results import Prediction

MATCH_IOU = 0.5


@dataclass(frozen=True)
class Detection:
    label: str
    score: float | None
    """None for a true box."""
    box: tuple[float, float, float, float]
    inside: "Prediction | None" = None
    """What a second model says about the box."""

    def as_dict(self) -> dict[str, Any]:
        inside = self.inside.parts() if self.inside else {}
        return {"label": self.label, "score": self.score, "box": self.box} | inside

    def __str__(self) -> str:
        return f"{self.label} ({'; '.join(self.inside.summaries(1).values())})" if self.inside else self.label


class Detections(Output):
    """Its tensors hold every candidate. Its answer is the Boxes that NMS leaves."""

    name, tensors = "detections", ("boxes", "scores")

    def rescaled(self, answer: Boxes, scale: np.ndarray, shift: np.ndarray | float = 0) -> Boxes:
        return answer._replace(corners=answer.corners * scale + shift)

    def limited(self, answer: Boxes, places: np.ndarray) -> Boxes:
        answer = answer.where(np.isin(answer.labels, places))
        return answer._replace(labels=places.searchsorted(answer.labels))

    def part(self, head: Any, answer: Boxes, top: int | None = None, least: float = 0) -> list[Detection]:
        corners = answer.corners.astype(float).round(2).tolist()
        found = zip(corners, answer.scores.tolist(), answer.labels.tolist(), strict=True)
        return [Detection(head.classes[label], round(score, 4), tuple(box)) for box, score, label in found]

    def as_json(self, part: list[Detection]) -> dict[str, Any]:
        return {"detections": [found.as_dict() for found in part]}

    def summary(self, part: list[Detection], most: int) -> str:
        return ", ".join(f"{count} {label}" for label, count in Counter(map(str, part)).most_common()) or "nothing"

    def draw(self, canvas: "Canvas", part: list[Detection]) -> None:
        for found in reversed(part):
            canvas.box(found.box, f"{found}{'' if found.score is None else f' {found.score:.2f}'}", found.label)

    def agreement(
        self, first: Sequence[Boxes], second: Sequence[Boxes], thresholds: tuple[float, float]
    ) -> float | None:
        """The share of both sides' reported boxes that the other side reports too."""
        matched = []
        for ours, theirs in zip(first, second, strict=True):
            reported = ours.where(ours.scores >= thresholds[0]), theirs.where(theirs.scores >= thresholds[1])
            same = _fit(*reported) >= MATCH_IOU
            matched += np.concatenate([same.any(0), same.any(1)]).tolist()
        return float(np.mean(matched)) if matched else None

    def drift(self, first: Sequence[Boxes], second: Sequence[Boxes]) -> float:
        """The share of either side's best scores that the other side's closest boxes do not give."""
        losses = np.zeros((2, 2))
        for pair in zip(first, second, strict=True):
            best = max(boxes.scores.max(initial=0) for boxes in pair)
            for total, (ours, theirs) in zip(losses, (pair, pair[::-1]), strict=True):
                ours = ours.where(np.flatnonzero(ours.scores >= best / 4)[:100])
                fit = _fit(ours, theirs) * (1 - np.abs(ours.scores[:, None] - theirs.scores))
                total += (1 - fit.max(1, initial=0)) @ ours.scores, ours.scores.sum()
        return float((losses[:, 0] / losses[:, 1].clip(1e-30)).max())


def _fit(first: Boxes, second: Boxes) -> np.ndarray:
    return overlaps(first.corners[:, None], second.corners) * (first.labels[:, None] == second.labels)
