"""Scores a detector on a data set's pictures."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...datasets.boxes import BoxLabels
from ...datasets.dataset import DataSet
from ...datasets.names import match_names
from ...datasets.repairs import transformed
from ...datasets.saving import relative_names
from ...inference.description import HeadDescription
from ...inference.overlaps import LOWEST_THRESHOLD, Boxes
from ..task import Findings
from .baseline import constant_guess
from .coco_map import IGNORED, Columns, coco_map
from .threshold import Outcomes

COCO_MOST_BOXES = 100
BASELINE_PICTURES = 1000


class BoxFindings(Findings):
    @classmethod
    def keeper(cls, head: HeadDescription, dataset: DataSet[Any]) -> Callable[[Any, Any], Boxes]:
        """Classes are matched by name; detections of a class that the data lacks are left out."""
        places = match_names(head.classes, dataset.classes)

        def renumbered(boxes: Boxes, _: object) -> Boxes:
            known = (labels := places[boxes.labels]) >= 0
            wanted = known & ((known.cumsum() <= COCO_MOST_BOXES) | (boxes.scores >= LOWEST_THRESHOLD))
            return boxes._replace(labels=labels).where(wanted)

        return renumbered

    @property
    def pictures(self) -> list[BoxLabels]:
        return self.examples.labels.tolist()

    @cached_property
    def reported(self) -> list[Boxes]:
        """The answers as `predict` would give them at its lowest threshold."""
        least = min(LOWEST_THRESHOLD, self.head.threshold)
        return [self.head.reported(boxes.where(boxes.scores >= least)) for boxes in self.answers]

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.pictures, self.reported)

    def _coco_boxes(self) -> list[Boxes]:
        return [boxes.where(slice(COCO_MOST_BOXES)) for boxes in self.answers]

    def headline(self) -> dict[str, Any]:
        return {name: value for name, value in self._coco_map.items() if name != "per_class"}

    @cached_property
    def _coco_map(self) -> dict[str, Any]:
        def joined(parts: Sequence[Any], name: str) -> np.ndarray:
            return np.concatenate([getattr(part, name) for part in parts])

        def columns(parts: Sequence[Any], corners: str) -> Columns:
            owners = np.repeat(np.arange(len(parts)), [len(part.labels) for part in parts])
            return Columns(owners, joined(parts, "labels"), _xywh(joined(parts, corners)))

        truth, found = self.pictures, self._coco_boxes()
        areas = np.where(joined(truth, "difficult"), IGNORED, joined(truth, "areas"))
        scored = columns(found, "corners"), joined(found, "scores")
        crowd = joined(truth, "crowd")
        return coco_map(columns(truth, "boxes"), areas, crowd, *scored, len(truth), self.dataset.classes)

    def details(self) -> dict[str, Any]:
        details = {"baseline": self._baseline(), "per_class": self._coco_map["per_class"]}
        return self.outcomes.at(self.head.threshold) | details

    def results_file(self) -> bytes:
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
        scores = replace(self, examples=sample, answers=guesses).headline()
        return {"name": "constant guess", "AP": scores["AP"], "AP50": scores["AP50"]}


def _xywh(corners: np.ndarray) -> np.ndarray:
    return np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], 1)


def _rows(*columns: np.ndarray) -> "zip[tuple[Any, ...]]":
    return zip(*(column.tolist() for column in columns), strict=True)
