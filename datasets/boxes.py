"""A picture's boxes: as a label file gives them, and once they are checked."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..inference.overlaps import Boxes
from .split_names import UNSPLIT

Corners = tuple[float, ...]
# "scaled": the declared size is binding, so a picture of that shape and another size was resized after labelling.
# "pixels": the declared size is often wrong, and only tells whether the photo was labelled before its EXIF rotation.
Units = Literal["scaled", "pixels", "shares"]
# In place of a class: a region where no class counts for or against.
ANY_CLASS = ""


class LabelledBox(NamedTuple):
    name: str
    corners: Corners
    """Left, top, right, bottom."""
    crowd: bool = False
    difficult: bool = False
    area: float | None = None
    """COCO's own figure, that of the mask, which sorts objects into small, medium and large."""


@dataclass(slots=True)
class Annotation:
    """One picture as its label file describes it."""

    file: str
    id: int | str
    boxes: list[LabelledBox] | None
    """None where nobody has labelled it."""
    split: str = UNSPLIT
    units: Units = "pixels"
    declared_size: tuple[float, float] | None = None
    class_ids: dict[str, int] | None = None
    """Where its file numbers the classes in its own way."""


@dataclass(frozen=True, slots=True)
class BoxLabels:
    """A picture's sound boxes, in pixels of the upright original."""

    id: int | str
    size: tuple[int, int]
    boxes: np.ndarray
    """(n, 4) corners."""
    labels: np.ndarray
    """Indices into the data set's classes."""
    crowd: np.ndarray
    difficult: np.ndarray
    areas: np.ndarray
    category_ids: tuple[int | None, ...]
    """For each of the data set's classes, its id in the file that labelled this picture."""
    to_upright: np.ndarray | None = None
    """A 3x3 matrix from the frame it was labelled in, where that is another."""

    @classmethod
    def found(cls, id: int, size: tuple[int, int], sure: Boxes, doubtful: Boxes, ids: Iterable[int]) -> "BoxLabels":
        """A model's boxes. The doubtful ones count neither as objects nor as background."""
        corners, _, labels = map(np.concatenate, zip(sure, doubtful, strict=True))
        crowd, difficult = np.zeros(len(labels), bool), np.arange(len(labels)) >= len(sure.labels)
        areas = (corners[:, 2:] - corners[:, :2]).prod(1)
        return cls(id, size, corners, labels.astype(np.int64), crowd, difficult, areas, tuple(ids))

    @property
    def counted(self) -> np.ndarray:
        """The boxes that are training targets and count in scores."""
        return ~(self.crowd | self.difficult)


def enclosing(coordinates: Sequence[float]) -> Corners:
    """The box around the points x, y, x, y and so on."""
    return min(coordinates[::2]), min(coordinates[1::2]), max(coordinates[::2]), max(coordinates[1::2])


def turned(corners: Corners, degrees: float, pivot: tuple[float, float] | None = None) -> Corners:
    """The box around a rectangle that is turned clockwise, by default about its centre."""
    if not degrees % 360 > 0:
        return corners
    left, top, right, bottom = corners
    centre = complex(*pivot) if pivot else complex(left + right, top + bottom) / 2
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    points = (centre + (complex(x, y) - centre) * turn for x in (left, right) for y in (top, bottom))
    return enclosing([round(part, 6) for point in points for part in (point.real, point.imag)])
