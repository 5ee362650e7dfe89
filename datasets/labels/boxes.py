"""Boxes."""

import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from ...messages import some_of
from ..boxes import BoxLabels
from ..dataset import DataSet, Examples, Format, LabelKind, objects
from ..formats import box_table, coco, cvat, kitti, label_studio, labelme, voc, yolo
from ..tables import as_cell

# VOC's boxes differ from the same boxes in another format by a pixel, and rounding adds to that.
SAME_WITHIN_PIXELS = 2


class Boxes(LabelKind[BoxLabels]):
    title, count_title = "detection data", "boxes of class"
    wanted = "boxes as COCO, Pascal VOC, YOLO, KITTI, LabelMe, CVAT or Label Studio writes them, or in a CSV"
    formats = (
        Format("coco", coco.read),
        Format("yolo", yolo.read),
        Format("voc", voc.read),
        Format("table", box_table.read),
        Format("labelme", labelme.read),
        Format("cvat", cvat.read_boxes),
        Format("label-studio", label_studio.read_boxes),
        Format("kitti", kitti.read),
    )
    one_row_a_picture = True

    def members(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counted = ~(column(labels, "crowd", bool) | column(labels, "difficult", bool))
        owners = np.repeat(np.arange(len(labels)), np.fromiter((len(own.labels) for own in labels), int))
        return owners[counted], column(labels, "labels", int)[counted]

    def renumbered(self, labels: np.ndarray, numbers: np.ndarray, count: int) -> np.ndarray:
        @functools.cache
        def category_ids(old: tuple[int | None, ...]) -> tuple[int | None, ...]:
            pairs = reversed([*zip(numbers.tolist(), old, strict=True)])
            known = {number: id for number, id in pairs if id is not None}
            return tuple(map(known.get, range(count)))

        def one(own: BoxLabels) -> BoxLabels:
            kept = numbers[own.labels] >= 0
            parts = {name: getattr(own, name)[kept] for name in ("boxes", "crowd", "difficult", "areas")}
            return replace(own, labels=numbers[own.labels[kept]], category_ids=category_ids(own.category_ids), **parts)

        return objects(map(one, labels))

    def equal(self, first: BoxLabels, second: BoxLabels) -> bool:
        close = np.abs(first.boxes[:, None] - second.boxes).max(2, initial=0) <= SAME_WITHIN_PIXELS
        same = close & (first.labels[:, None] == second.labels)
        return bool(same.any(0).all() and same.any(1).all())

    def unlearnable(self, dataset: DataSet[BoxLabels]) -> list[str]:
        remarks, counts = [], dataset.class_counts("train")
        labels = dataset.splits["train"].labels if "train" in dataset.splits else objects([])
        drawn = np.bincount(column(labels, "labels", int), minlength=len(counts))
        if ignored := list(compress(dataset.classes, (drawn > 0) & (counts == 0))):
            remarks.append(f"Every training box is marked as a crowd or as difficult, so no target: {some_of(ignored)}")
        if 2 * (empty := sum(not len(own.labels) for own in labels)) > len(labels):
            remarks.append(f"{empty:,} of {len(labels):,} training pictures have no box, and are all background")
        return remarks

    def summary(self, dataset: DataSet[BoxLabels], split: str) -> dict[str, int]:
        labels = dataset.splits[split].labels
        boxes, drawn = int(dataset.class_counts(split).sum()), [len(own.labels) for own in labels]
        return {
            "boxes": boxes,
            "crowd_or_difficult_boxes": sum(drawn) - boxes,
            "pictures_without_boxes": drawn.count(0),
            "most_boxes_in_a_picture": max(drawn),
        }

    def table(
        self, dataset: DataSet[BoxLabels], examples: Examples[BoxLabels]
    ) -> tuple[list[str], Iterable[list[Any]]]:
        flags = [flag for flag in ("crowd", "difficult") if column(examples.labels, flag, bool).any()]

        def rows(index: int, own: BoxLabels) -> list[list[Any]]:
            corners = [[f"{side:.10g}" for side in box] for box in own.boxes.round(3).tolist()]
            return [
                [
                    index,
                    as_cell(dataset.classes[label]),
                    *corners[row],
                    *(int(getattr(own, flag)[row]) for flag in flags),
                ]
                for row, label in enumerate(own.labels)
            ] or [[index, *[""] * (5 + len(flags))]]

        columns = ["label", "xmin", "ymin", "xmax", "ymax", *flags]
        return columns, (row for index, own in enumerate(examples.labels) for row in rows(index, own))

    def digest(self, split: str, examples: Examples[BoxLabels], root: Path, by_content: bool) -> Iterator[bytes]:
        for file, own in examples:
            yield os.fsencode(f"{split} {os.path.basename(file)} {os.stat(file).st_size}")  # noqa: PTH116, PTH119 - Path is slow
            yield Path(file).read_bytes() if by_content else b""
            yield from (array.tobytes() for array in (own.boxes, own.labels, own.counted))


def column(labels: Iterable[Any], name: str, kind: type) -> np.ndarray:
    """One field of all pictures' boxes."""
    return np.concatenate([np.zeros(0, kind), *(getattr(own, name) for own in labels)])


BOXES = Boxes()
