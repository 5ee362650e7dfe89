"""Finds small objects in a large picture by overlapping tiles."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from PIL import Image

from ..sizes import Size
from .overlaps import Boxes, candidate_count, thinned

# Two tiles see a small object a little differently, so their boxes overlap less than one tile's do.
MERGE_OVERLAP = 0.5
# A box that comes within this share of the overlap of a neighbouring tile may be cut off.
MARGIN_SHARE = 1 / 8


class Grid(NamedTuple):
    """One pass over a picture."""

    size: Size
    """What the picture is resized to."""
    tiles: np.ndarray
    """(n, 4) corners, in pixels of that size."""
    least_side: float
    """An object whose longer side is shorter than this belongs to an earlier pass."""


class Tiling(msgspec.Struct):
    pixels: Annotated[list[Annotated[int, msgspec.Meta(ge=1)]], msgspec.Meta(min_length=1, max_length=16)]
    """For each pass, the area that a larger picture is reduced to. Later passes find what is too large for a tile."""
    overlap: Annotated[int, msgspec.Meta(ge=1)]

    @property
    def margin(self) -> float:
        return MARGIN_SHARE * self.overlap

    def grids(self, picture: tuple[int, int], tile: Size) -> list[Grid]:
        """The picture is stretched a little, so that a whole number of tiles covers it."""
        steps, grids = np.array(tile) - self.overlap, dict[Size, Grid]()
        for pixels in self.pixels:
            reduced = min(1, math.sqrt(pixels / math.prod(picture))) * np.array(picture)
            counts = np.rint((reduced - self.overlap) / steps).clip(min=1).astype(int)
            starts = np.indices(counts).T.reshape(-1, 2) * steps
            size = Size(*(counts * steps + self.overlap).tolist())
            grids.setdefault(size, Grid(size, np.hstack([starts, starts + tile]), self.margin * bool(grids)))
        return list(grids.values())

    def merged(self, grids: Sequence[Grid], found: Iterator[Boxes]) -> Boxes:
        """Each tile's boxes, as shares of its sides -> the picture's, as shares of its own."""
        parts = []
        for grid in grids:
            for tile, boxes in zip(grid.tiles, found, strict=False):
                corners = boxes.corners * np.tile(tile[2:] - tile[:2], 2) + np.tile(tile[:2], 2)
                cut_off = (np.abs(corners - tile) < self.margin) & (tile != (0, 0, *grid.size))
                large_enough = (corners[:, 2:] - corners[:, :2]).max(1) >= grid.least_side
                parts.append(boxes._replace(corners=corners / (grid.size * 2)).where(large_enough & ~cut_off.any(1)))
        boxes = Boxes(*map(np.concatenate, zip(*parts, strict=True)))
        boxes = boxes.where(np.argsort(-boxes.scores, kind="stable")[: candidate_count(boxes.scores)])
        return thinned(boxes, boxes.labels, MERGE_OVERLAP)


def cut_tiles(picture: Image.Image, grids: Sequence[Grid]) -> Iterator[np.ndarray]:
    for grid in grids:
        pixels = np.asarray(picture.resize(grid.size, Image.Resampling.BILINEAR))
        for left, top, right, bottom in grid.tiles:
            yield pixels[top:bottom, left:right]
