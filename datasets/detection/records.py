"""A detection data set, before and after its checks."""

import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from ...messages import some_of
from ...options import Task
from ..notes import Notes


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
    held_out: str | None = None
    """How val was chosen, where the data has none."""
    task: ClassVar[Task] = "detect"

    @property
    def classes(self) -> list[str]:
        return list(self.class_ids)

    def sources(self, split: str) -> list[Path]:
        return [picture.path for picture in self.splits[split]]

    def with_split(self, name: str, parts: Sequence[str], most: int | None = None) -> "DetectionSet":
        """Adds a split that joins others, or is an even sample of them."""
        pictures = [picture for part in parts for picture in self.splits[part]]
        return replace(self, splits=self.splits | {name: pictures[:: -(-len(pictures) // most) if most else 1]})

    def with_classes(self, kept: np.ndarray) -> "DetectionSet":
        """Less the classes, and their boxes, that the mask leaves out."""
        numbers = kept.cumsum() - 1

        def reduced(picture: Picture) -> Picture:
            own = kept[picture.labels]
            parts = {name: getattr(picture, name)[own] for name in ("boxes", "crowd", "difficult", "areas")}
            return replace(picture, labels=numbers[picture.labels[own]], **parts)

        splits = {split: list(map(reduced, pictures)) for split, pictures in self.splits.items()}
        return replace(self, class_ids=dict(compress(self.class_ids.items(), kept)), splits=splits)

    def box_counts(self, split: str) -> np.ndarray:
        """Counted boxes of each class."""
        labels, crowd, difficult = (
            np.concatenate([np.zeros(0, kind), *(getattr(picture, name) for picture in self.splits.get(split, ()))])
            for name, kind in (("labels", int), ("crowd", bool), ("difficult", bool))
        )
        return np.bincount(labels[~(crowd | difficult)], minlength=len(self.class_ids))

    def without(self, paths: Collection[object]) -> "DetectionSet":
        splits = {split: [p for p in pictures if p.path not in paths] for split, pictures in self.splits.items()}
        return replace(self, splits={split: pictures for split, pictures in splits.items() if pictures})

    def remarks(self, most_places: int = 5) -> list[str]:
        """What a user should know before trusting a score."""
        remarks = self.notes.lines(most_places)
        if self.held_out:
            remarks.append(self.held_out)
        if "train" in self.splits and (unseen := list(compress(self.classes, self.box_counts("train") == 0))):
            remarks.append(f"Classes without a training box: {some_of(unseen, most_places)}")
        return remarks

    def fingerprint(self, *, by_content: bool) -> str:
        """Changes when a class, a box, a picture or its split does; not when the folder moves.

        Without `by_content`, which reads every file, a picture is known by its name and size.
        """
        digest = hashlib.sha256(repr(self.classes).encode())
        for split, pictures in self.splits.items():
            for picture in pictures:
                digest.update(os.fsencode(f"{split} {picture.path.name} {picture.path.stat().st_size}"))
                digest.update(picture.path.read_bytes() if by_content else b"")
                for array in (picture.boxes, picture.labels, picture.counted):
                    digest.update(array.tobytes())
        return digest.hexdigest()
