"""One class for each picture."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..dataset import DataSet, Examples, Format, LabelKind
from ..formats import class_folders, class_table, cvat, dogs, imagenet, label_studio
from ..tables import as_cell


class Classes(LabelKind[int]):
    title = "classification data"
    wanted = "a folder for each class, or a CSV with columns called file and label"
    formats = (
        Format("dogs", dogs.read, final=True),
        Format("imagenet", imagenet.read, final=True),
        Format("table", class_table.read_named),
        Format("cvat", cvat.read_tags),
        Format("label-studio", label_studio.read_choices),
        Format("table", class_table.read_unnamed, deliberate=False),
        Format("folders", class_folders.read, deliberate=False),
    )

    def members(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(labels)), labels

    def renumbered(self, labels: np.ndarray, numbers: np.ndarray, count: int) -> np.ndarray:
        return numbers[labels]

    def equal(self, first: int, second: int) -> bool:
        return first == second

    def table(self, dataset: DataSet[int], examples: Examples[int]) -> tuple[list[str], Iterable[list[Any]]]:
        ids = dataset.wordnet_ids
        cells = [[as_cell(name), *[ids.get(name, "")] * bool(ids)] for name in dataset.classes]
        return ["label", *["wnid"] * bool(ids)], ([index, *cells[label]] for index, label in enumerate(examples.labels))


CLASSES = Classes()
