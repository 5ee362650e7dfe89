"""Scores a detector on a data set's pictures."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...datasets.detection.records import DetectionSet, Picture
from ...datasets.detection.repair import transformed
from ...datasets.names import match_names
from ...inference.description import HeadDescription
from ...inference.network import LOWEST_THRESHOLD, Network
from ...inference.results import Boxes
from ..answers import answered
from .baseline import constant_guess
from .coco_map import IGNORED, Columns, coco_map
from .threshold import Outcomes

COCO_MOST_BOXES = 100
BASELINE_PICTURES = 1000


@dataclass
class BoxFindings:
    """A head's detections in pictures of a data set, with the data set's labels."""

    dataset: DetectionSet
    pictures: Sequence[Picture]
    boxes: Sequence[Boxes]
    split: str = "val"
    threshold: float = 0.5

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.pictures, self.boxes)

    def _coco_boxes(self) -> list[Boxes]:
        return [boxes.where(slice(COCO_MOST_BOXES)) for boxes in self.boxes]

    def headline(self) -> dict[str, Any]:
        def joined(parts: Sequence[Any], name: str) -> np.ndarray:
            return np.concatenate([getattr(part, name) for part in parts])

        def columns(parts: Sequence[Any], corners: str) -> Columns:
            owners = np.repeat(np.arange(len(parts)), [len(part.labels) for part in parts])
            return Columns(owners, joined(parts, "labels"), _xywh(joined(parts, corners)))

        truth, found = self.pictures, self._coco_boxes()
        areas = np.where(joined(truth, "difficult"), IGNORED, joined(truth, "areas"))
        scored = columns(found, "corners"), joined(found, "scores")
        return coco_map(
            columns(truth, "boxes"), areas, joined(truth, "crowd"), *scored, len(truth), self.dataset.classes
        )

    def metrics(self) -> dict[str, Any]:
        scores = self.headline()
        rest = {"baseline": self._baseline(), "per_class": scores.pop("per_class")}
        place = {"task": "detect", "split": self.split, "pictures": len(self.pictures)}
        return place | scores | self.outcomes.at(self.threshold) | rest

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
        scores = BoxFindings(self.dataset, pictures, constant_guess(self.dataset.splits["train"], pictures)).headline()
        return {"name": "constant guess", "AP": scores["AP"], "AP50": scores["AP50"]}


def find_boxes(network: Network, head: str, dataset: DetectionSet, split: str) -> BoxFindings:
    return judged(dataset, split, network.description.heads[head], answered(network, head, dataset.sources(split)))


def judged(
    dataset: DetectionSet, split: str, head: HeadDescription, answers: Iterable[tuple[int, Boxes]]
) -> BoxFindings:
    """Classes are matched by name; detections of a class that the data lacks are left out."""
    to_dataset, read, found = match_names(head.classes, dataset.classes), [], []
    for index, boxes in answers:
        boxes = boxes._replace(labels=to_dataset[boxes.labels])
        known = boxes.labels >= 0
        read.append(dataset.splits[split][index])
        found.append(boxes.where(known & ((known.cumsum() <= COCO_MOST_BOXES) | (boxes.scores >= LOWEST_THRESHOLD))))
    return BoxFindings(dataset, read, found, split, head.threshold)


def _xywh(corners: np.ndarray) -> np.ndarray:
    return np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], 1)


def _rows(*columns: np.ndarray) -> "zip[tuple[Any, ...]]":
    return zip(*(column.tolist() for column in columns), strict=True)
