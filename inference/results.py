"""What a model says about a picture, and what a training run leaves."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Boxes(NamedTuple):
    """One picture's detections as arrays, best first."""

    corners: np.ndarray
    """(n, 4): left, top, right, bottom in pixels of the upright original."""
    scores: np.ndarray
    labels: np.ndarray

    def where(self, chosen: np.ndarray | slice) -> "Boxes":
        return Boxes(self.corners[chosen], self.scores[chosen], self.labels[chosen])


@dataclass(frozen=True)
class Detection:
    label: str
    score: float | None
    """None for a true box."""
    box: tuple[float, float, float, float]


def named_detections(boxes: Boxes, classes: list[str]) -> list[Detection]:
    rows = zip(boxes.corners.tolist(), boxes.scores.tolist(), boxes.labels.tolist(), strict=True)
    return [
        Detection(classes[label], round(score, 4), (round(left, 2), round(top, 2), round(right, 2), round(bottom, 2)))
        for (left, top, right, bottom), score, label in rows
    ]


@dataclass(frozen=True)
class Prediction:
    image: str | None
    """The picture's path; None for a picture given in memory."""
    heads: dict[str, list[Detection]] = field(default_factory=dict)
    error: str | None = None
    """Why the picture could not be read."""

    @property
    def detections(self) -> list[Detection]:
        """The detections of all heads, best first."""
        return sorted((found for part in self.heads.values() for found in part), key=lambda found: -(found.score or 0))

    def as_dict(self) -> dict[str, Any]:
        if self.error:
            return {"image": self.image, "error": self.error}
        parts = {name: {"detections": [asdict(found) for found in part]} for name, part in self.heads.items()}
        return {"image": self.image} | one_or_many(parts)


def one_or_many(parts: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A single head's part stands alone; several go under "heads"."""
    return next(iter(parts.values())) if len(parts) == 1 else {"heads": parts}


@dataclass(frozen=True)
class TrainingResult:
    metrics: dict[str, Any]
    """The content of metrics.json."""
    model: Path
    folder: Path
    report: Path
    predictions: Path
    """The folder of drawn validation pictures."""
