"""A detection data set, before and after its checks."""

from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ...messages import some_of
from ..notes import Notes
from ..splits import VALIDATION_SHARE


class LabelledBox(NamedTuple):
    name: str
    corners: tuple[float, ...]
    """Left, top, right, bottom."""
    crowd: bool = False
    difficult: bool = False
    area: float | None = None
    """COCO's own figure, that of the mask, which sorts objects into small, medium and large."""


@dataclass
class Annotation:
    """One picture as its label file describes it."""

    path: Path
    id: int | str
    boxes: list[LabelledBox] | None
    """None where there is no label file."""
    declared_size: tuple[float, float] | None = None


@dataclass
class AnnotatedSet:
    """What a format's reader returns."""

    format: Literal["COCO", "Pascal VOC", "YOLO"]
    splits: dict[str, list[Annotation]]
    class_ids: dict[str, int]
    split_class_ids: dict[str, dict[str, int]] = field(default_factory=dict)
    """Where a split numbers the classes in its own way."""


@dataclass(frozen=True, slots=True)
class Picture:
    """A picture with sound boxes, in pixels of the upright original."""

    path: Path
    id: int | str
    size: tuple[int, int]
    boxes: np.ndarray
    """(n, 4) corners."""
    labels: np.ndarray
    """Indices into the data set's classes."""
    crowd: np.ndarray
    difficult: np.ndarray
    areas: np.ndarray
    class_ids: dict[str, int]
    """The ids of the file that labelled it."""
    to_upright: np.ndarray | None = None
    """A 3x3 matrix from the frame it was labelled in, where that is another."""

    @property
    def counted(self) -> np.ndarray:
        """The boxes that are training targets and count in scores."""
        return ~(self.crowd | self.difficult)


@dataclass(frozen=True)
class DetectionSet:
    root: Path
    format: str
    class_ids: dict[str, int]
    splits: dict[str, list[Picture]]
    notes: Notes
    split_by_content: bool

    @property
    def classes(self) -> list[str]:
        return list(self.class_ids)

    def box_counts(self, split: str) -> np.ndarray:
        """Counted boxes of each class."""
        labels = [picture.labels[picture.counted] for picture in self.splits[split]]
        return np.bincount(np.concatenate([np.zeros(0, int), *labels]), minlength=len(self.class_ids))

    def without(self, paths: set[Path]) -> "DetectionSet":
        splits = {split: [p for p in pictures if p.path not in paths] for split, pictures in self.splits.items()}
        return replace(self, splits={split: pictures for split, pictures in splits.items() if pictures})

    def remarks(self, most_places: int = 5) -> list[str]:
        """What a user should know before trusting a score."""
        remarks = self.notes.lines(most_places)
        if self.split_by_content:
            share = f"about {VALIDATION_SHARE:.0%} of the pictures"
            remarks.append(f"No validation split was given, so {share} are held out as val, chosen by their content")
        if "train" in self.splits and (unseen := list(compress(self.classes, self.box_counts("train") == 0))):
            remarks.append(f"Classes without a training box: {some_of(unseen, most_places)}")
        return remarks
