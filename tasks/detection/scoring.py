"""Scores a detector on a data set's pictures."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...datasets.boxes import BoxLabels
from ...datasets.dataset import DataSet, Examples
from ...datasets.names import match_names
from ...datasets.repairs import transformed
from ...datasets.saving import relative_names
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

    dataset: DataSet
    examples: Examples[BoxLabels]
    boxes: Sequence[Boxes]
    split: str = "val"
    threshold: float = 0.5

    @property
    def pictures(self) -> list[BoxLabels]:
        return self.examples.labels.tolist()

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
        """With each picture's own ids, or its path where pictures share an id, in the frame it was labelled in."""
        results, uses = [], Counter(picture.id for picture in self.pictures)
        names = relative_names(self.examples.files, self.dataset.root)
        for picture, name, (corners, scores, labels) in zip(self.pictures, names, self._coco_boxes(), strict=True):
            if picture.to_upright is not None:
                corners = transformed(corners, np.linalg.inv(picture.to_upright))
            image_id = picture.id if uses[picture.id] == 1 else name.rpartition(".")[0]
            results += [
                {"image_id": image_id, "category_id": picture.category_ids[label], "bbox": box, "score": score}
                for label, box, score in _rows(labels, _xywh(corners).round(3), scores)
                if picture.category_ids[label] is not None
            ]
        return json.dumps(results).encode()

    def _baseline(self) -> dict[str, Any] | None:
        if "train" not in self.dataset.splits:
            return None
        sample = self.examples.sample(BASELINE_PICTURES)
        guesses = constant_guess(self.dataset.splits["train"].labels.tolist(), sample.labels.tolist())
        scores = BoxFindings(self.dataset, sample, guesses).headline()
        return {"name": "constant guess", "AP": scores["AP"], "AP50": scores["AP50"]}


def find_boxes(network: Network, head: str, dataset: DataSet, split: str) -> BoxFindings:
    return judged(dataset, split, network.description.heads[head], answered(network, head, dataset.sources(split)))


def judged(dataset: DataSet, split: str, head: HeadDescription, answers: Iterable[tuple[int, Boxes]]) -> BoxFindings:
    """Classes are matched by name; detections of a class that the data lacks are left out."""
    to_dataset, read, found = match_names(head.classes, dataset.classes), [], []
    for index, boxes in answers:
        boxes = boxes._replace(labels=to_dataset[boxes.labels])
        known = boxes.labels >= 0
        read.append(index)
        found.append(boxes.where(known & ((known.cumsum() <= COCO_MOST_BOXES) | (boxes.scores >= LOWEST_THRESHOLD))))
    return BoxFindings(dataset, dataset.splits[split].take(np.array(read, int)), found, split, head.threshold)


def _xywh(corners: np.ndarray) -> np.ndarray:
    return np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], 1)


def _rows(*columns: np.ndarray) -> "zip[tuple[Any, ...]]":
    return zip(*(column.tolist() for column in columns), strict=True)
