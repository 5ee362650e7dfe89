"""Scores a detector on a data set's pictures."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...datasets.cache import check_unreadable
from ...datasets.detection.records import DetectionSet, Picture
from ...datasets.detection.repair import transformed
from ...inference.pictures import PictureError
from ...inference.results import Boxes
from ...messages import UserError, say, some_of
from .baseline import constant_guess
from .coco_map import FoundBox, TrueBox, coco_map
from .detector import Detector
from .threshold import LOWEST_THRESHOLD, Outcomes

COCO_MOST_BOXES = 100
BASELINE_PICTURES = 1000


@dataclass
class Findings:
    """A head's detections in pictures of a data set, with the data set's labels."""

    dataset: DetectionSet
    pictures: Sequence[Picture]
    boxes: Sequence[Boxes]

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.pictures, self.boxes)

    def _coco_boxes(self) -> list[Boxes]:
        return [boxes.where(slice(COCO_MOST_BOXES)) for boxes in self.boxes]

    def coco_map(self) -> dict[str, Any]:
        truth = (
            TrueBox(index, *row)
            for index, picture in enumerate(self.pictures)
            for row in _rows(picture.labels, _xywh(picture.boxes), picture.areas, picture.crowd, picture.difficult)
        )
        found = (
            FoundBox(index, *row)
            for index, boxes in enumerate(self._coco_boxes())
            for row in _rows(boxes.labels, _xywh(boxes.corners), boxes.scores)
        )
        return coco_map(truth, found, len(self.pictures), self.dataset.classes)

    def metrics(self, split: str, threshold: float) -> dict[str, Any]:
        scores = self.coco_map()
        per_class = scores.pop("per_class")
        place = {"split": split, "pictures": len(self.pictures)}
        return place | scores | self.outcomes.at(threshold) | {"baseline": self._baseline(), "per_class": per_class}

    def as_coco_results(self) -> bytes:
        """With each picture's own ids, and in the frame it was labelled in."""
        results = []
        classes = self.dataset.classes
        for picture, (corners, scores, labels) in zip(self.pictures, self._coco_boxes(), strict=True):
            if picture.to_upright is not None:
                corners = transformed(corners, np.linalg.inv(picture.to_upright))
            results += [
                {"image_id": picture.id, "category_id": picture.class_ids[classes[label]], "bbox": box, "score": score}
                for label, box, score in _rows(labels, _xywh(corners).round(3), scores)
                if classes[label] in picture.class_ids
            ]
        return json.dumps(results).encode()

    def _baseline(self) -> dict[str, Any] | None:
        if "train" not in self.dataset.splits:
            return None
        pictures = self.pictures[:: 1 + len(self.pictures) // (BASELINE_PICTURES + 1)]
        scores = Findings(self.dataset, pictures, constant_guess(self.dataset.splits["train"], pictures)).coco_map()
        return {"name": "constant guess", "AP": scores["AP"], "AP50": scores["AP50"]}


def find(detector: Detector, head: str, dataset: DetectionSet, pictures: Sequence[Picture]) -> Findings:
    """Classes are matched by name; detections of a class that the data lacks are left out."""
    labels = {name: label for label, name in enumerate(dataset.classes)}
    to_dataset = np.array([labels.get(name, -1) for name in detector.heads[head].classes])
    read, found, problems = [], [], []
    for picture, result in zip(pictures, detector.run(picture.path for picture in pictures), strict=True):
        if isinstance(result, PictureError):
            say(f"Skipped: {result}")
            problems.append(str(result))
            check_unreadable(problems, len(pictures))
            continue
        boxes = result[head]._replace(labels=to_dataset[result[head].labels])
        read.append(picture)
        known = boxes.labels >= 0
        found.append(boxes.where(known & ((known.cumsum() <= COCO_MOST_BOXES) | (boxes.scores >= LOWEST_THRESHOLD))))
    return Findings(dataset, read, found)


def compare_classes(known: list[str], dataset: DetectionSet) -> None:
    """Says where a model's classes and a data set's differ, and stops if they share none."""
    if not set(known) & set(dataset.classes):
        raise UserError(
            f"The model and {dataset.root} have no class in common. "
            f"The model has: {some_of(known, 20)}. The data has: {some_of(dataset.classes, 20)}."
        )
    if unknown := [name for name in dataset.classes if name not in known]:
        say(f"The model lacks these classes of the data, so their objects count as missed: {some_of(unknown, 20)}.")
    if absent := [name for name in known if name not in dataset.class_ids]:
        say(f"The data lacks these classes of the model, so they are not scored: {some_of(absent, 20)}.")


def _xywh(corners: np.ndarray) -> np.ndarray:
    return np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], 1)


def _rows(*columns: np.ndarray) -> "zip[tuple[Any, ...]]":
    return zip(*(column.tolist() for column in columns), strict=True)
