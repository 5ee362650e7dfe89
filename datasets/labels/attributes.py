"""Yes, no or unknown for each attribute of a picture."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np

from ...messages import some_of
from ..dataset import DataSet, Examples, Format, LabelKind
from ..formats import attribute_table, celeba
from ..formats.attribute_table import NO, UNKNOWN, YES
from ..tables import as_cell


class Attributes(LabelKind[np.ndarray]):
    title, class_noun, count_title = "attribute data", "attribute", "pictures with"
    wanted = "CelebA's list_attr_celeba.txt, or a CSV of file and named columns of 0 and 1"
    formats = (Format("table", celeba.read, final=True), Format("table", attribute_table.read))

    def members(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, attributes = np.nonzero(labels == YES)
        return rows, attributes

    def strata(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.members(np.hstack([labels == YES, labels == NO]))

    def renumbered(self, labels: np.ndarray, numbers: np.ndarray, count: int) -> np.ndarray:
        """Attributes that merge are yes where any is, and no only where all are."""
        merged = np.full((len(labels), count), UNKNOWN, np.int8)
        for number in np.unique(numbers[numbers >= 0]):
            parts = labels[:, numbers == number]
            merged[:, number] = np.where((parts == YES).any(1), YES, parts.min(1))
        return merged

    def unlearnable(self, dataset: DataSet[np.ndarray]) -> list[str]:
        remarks = []
        for split, fate in (("train", "so the model will always say yes"), ("val", "so they have no AP")):
            labels = dataset.splits[split].labels if split in dataset.splits else np.zeros((0, len(dataset.classes)))
            if always := list(compress(dataset.classes, (labels == YES).any(0) & ~(labels == NO).any(0))):
                remarks.append(f"Attributes without a negative in {split}, {fate}: {some_of(always, 20)}")
        return remarks

    def summary(self, dataset: DataSet[np.ndarray], split: str) -> dict[str, int]:
        return {"unknown_labels": int((dataset.splits[split].labels == UNKNOWN).sum())}

    def table(
        self, dataset: DataSet[np.ndarray], examples: Examples[np.ndarray]
    ) -> tuple[list[str], Iterable[list[Any]]]:
        cells = (["?" if one == UNKNOWN else one for one in own.tolist()] for own in examples.labels)
        rows = ([index, *own] for index, own in enumerate(cells))
        return list(map(as_cell, dataset.classes)), rows


ATTRIBUTES = Attributes()
