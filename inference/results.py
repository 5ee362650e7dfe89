"""What a model says about a picture, and what a training run leaves."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .description import Description, HeadDescription


class Boxes(NamedTuple):
    """One picture's detections as arrays, best first."""

    corners: np.ndarray
    """(n, 4): left, top, right, bottom in pixels of the upright original."""
    scores: np.ndarray
    labels: np.ndarray

    def where(self, chosen: np.ndarray | slice) -> "Boxes":
        return Boxes(self.corners[chosen], self.scores[chosen], self.labels[chosen])


# By head: a detector's Boxes, or any other head's outputs for one picture, as description.OUTPUTS lists them.
Answers = dict[str, Any]


@dataclass(frozen=True)
class Detection:
    label: str
    score: float | None
    """None for a true box."""
    box: tuple[float, float, float, float]
    inside: "Prediction | None" = None
    """What a second model says about the box."""

    def as_dict(self) -> dict[str, Any]:
        return {"label": self.label, "score": self.score, "box": self.box} | (
            self.inside.parts() if self.inside else {}
        )


@dataclass(frozen=True)
class Class:
    label: str
    score: float


@dataclass(frozen=True)
class Cell:
    token: str
    score: float


@dataclass(frozen=True)
class Location:
    lat: float
    lon: float


@dataclass(frozen=True)
class Place:
    location: Location
    cells: list[Cell]


@dataclass(frozen=True)
class Prediction:
    image: str | None
    """The picture's or the video's path; None for a picture given in memory."""
    heads: dict[str, Any] = field(default_factory=dict)
    """By head: its detections, its classes, its Place, its attributes or its embedding."""
    error: str | None = None
    """Why the picture could not be read."""
    tasks: dict[str, str] = field(default_factory=dict, repr=False)
    frame: int | None = None
    seconds: float | None = None
    """A frame's time in its video."""

    def _of(self, task: str) -> list[Any]:
        return [part for name, part in self.heads.items() if self.tasks[name] == task]

    @property
    def detections(self) -> list[Detection]:
        """The detections of all heads, best first."""
        return sorted((found for part in self._of("detect") for found in part), key=lambda found: -(found.score or 0))

    @property
    def classes(self) -> list[Class]:
        """The best classes of all heads, best first."""
        return sorted((found for part in self._of("classify") for found in part), key=lambda found: -found.score)

    @property
    def location(self) -> Location | None:
        return next((place.location for place in self._of("geolocate")), None)

    @property
    def cells(self) -> list[Cell]:
        return next((place.cells for place in self._of("geolocate")), [])

    @property
    def attributes(self) -> dict[str, float]:
        return {name: score for part in self._of("attributes") for name, score in part.items()}

    @property
    def embedding(self) -> list[float] | None:
        return next(iter(self._of("embed")), None)

    def parts(self) -> dict[str, Any]:
        return one_or_many({name: _plain(self.tasks[name], part) for name, part in self.heads.items()})

    def as_dict(self) -> dict[str, Any]:
        place: dict[str, Any] = {"image": self.image}
        if self.frame is not None:
            place |= {"frame": self.frame, "seconds": self.seconds}
        return place | ({"error": self.error} if self.error else self.parts())


def named_detections(boxes: Boxes, classes: list[str]) -> list[Detection]:
    rows = zip(boxes.corners.tolist(), boxes.scores.tolist(), boxes.labels.tolist(), strict=True)
    return [
        Detection(classes[label], round(score, 4), (round(left, 2), round(top, 2), round(right, 2), round(bottom, 2)))
        for (left, top, right, bottom), score, label in rows
    ]


def prediction_of(
    image: str | None, model: Description, answers: Answers, top: int = 5, least: float = 0
) -> Prediction:
    parts = {name: _named(head, answers[name], top, least) for name, head in model.heads.items()}
    return Prediction(image, parts, tasks={name: head.task for name, head in model.heads.items()})


def _named(head: HeadDescription, answer: Any, top: int, least: float) -> Any:
    """A head's entry in `Prediction.heads`, with at most `top` classes or cells and no score below `least`."""
    if head.task == "detect":
        return named_detections(answer, head.classes)
    if head.task == "embed":
        return answer[0].astype(float).round(6).tolist()
    best = np.argsort(-answer[0], kind="stable")[: None if head.task == "attributes" else top]
    pairs = zip(best.tolist(), answer[0][best].tolist(), strict=True)
    scores = [(head.classes[index], round(score, 4)) for index, score in pairs if score >= least]
    if head.task == "geolocate":
        return Place(Location(*answer[1].astype(float).round(5).tolist()), [Cell(*pair) for pair in scores])
    return dict(scores) if head.task == "attributes" else [Class(*pair) for pair in scores]


def _plain(task: str, part: Any) -> dict[str, Any]:
    if task == "detect":
        return {"detections": [found.as_dict() for found in part]}
    if task == "classify":
        return {"classes": [vars(found) for found in part]}
    if task == "geolocate":
        return {"location": vars(part.location), "cells": [vars(cell) for cell in part.cells]}
    return {"embedding" if task == "embed" else task: part}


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
    remarks: list[str] = field(default_factory=list)
    """What chose the weights, and what else to know before trusting the scores."""
