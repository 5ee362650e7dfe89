"""The tiles that a detector will see, as its training pictures."""

from dataclasses import replace

import numpy as np

from ...datasets.boxes import BoxLabels
from ...datasets.dataset import Examples, objects
from ...inference.tiles import Grid, Tiling
from ...sizes import Size


def tile_examples(pictures: Examples[BoxLabels], tiling: Tiling, size: Size) -> Examples[BoxLabels]:
    """Every tile that holds the centre of an object, and up to as many others. A picture's tiles stay together."""
    rows = [
        (file, crop, labels)
        for file, picture in pictures
        for grid in tiling.grids(picture.size, size)
        for crop, labels in _tiles_of(picture, grid, size)
    ]
    files, crops, labels = zip(*rows, strict=True)
    kept = np.array([_shows_an_object(own) for own in labels])
    kept[np.random.default_rng(0).permutation(np.flatnonzero(~kept))[: max(kept.sum(), len(pictures))]] = True
    return Examples(objects(files), objects(labels), np.array(crops)).take(kept)


def _tiles_of(picture: BoxLabels, grid: Grid, size: Size) -> list[tuple[np.ndarray, BoxLabels]]:
    """Boxes keep the parts that lie outside their tile, by which a batch tells how much of an object it shows."""
    boxes = picture.boxes * np.tile(np.divide(grid.size, picture.size), 2)
    too_small = (boxes[:, 2:] - boxes[:, :2]).max(1) < grid.least_side
    fields = {"labels": picture.labels, "crowd": picture.crowd, "areas": picture.areas}
    fields["difficult"] = picture.difficult | too_small
    touching = ((boxes[:, :2] < grid.tiles[:, None, 2:]) & (boxes[:, 2:] > grid.tiles[:, None, :2])).all(2)

    def within(tile: np.ndarray, own: np.ndarray) -> BoxLabels:
        rest = {name: values[own] for name, values in fields.items()}
        return replace(picture, size=size, boxes=boxes[own] - np.tile(tile[:2], 2), **rest)

    empty = within(grid.tiles[0], np.zeros(len(boxes), bool))  # most tiles share it
    rows = zip(grid.tiles, touching, strict=True)
    return [(tile / (grid.size * 2), within(tile, own) if own.any() else empty) for tile, own in rows]


def _shows_an_object(tile: BoxLabels) -> bool:
    if not len(tile.boxes):
        return False
    centres = (tile.boxes[:, :2] + tile.boxes[:, 2:])[tile.counted] / 2
    return bool(((centres >= 0) & (centres < tile.size)).all(1).any())
