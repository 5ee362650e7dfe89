"""Makes augmented training batches. A batch is a pure function of its pictures and its random generator."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..sizes import Size
from .boxes import BoxLabels
from .cache import PictureCache
from .colour import MID_GREY, jitter_colours
from .dataset import Examples
from .views import resampled

PADDING, IGNORED = -1, -2
LEAST_VISIBLE_SHARE = 0.3
LEAST_SIDE_PIXELS = 1
SSD_COVERAGES = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


class Targets(NamedTuple):
    boxes: Tensor
    """(batch, most boxes, 4) corners in pixels of the input."""
    labels: Tensor
    """(batch, most boxes): a class, PADDING, or IGNORED for a region that is neither object nor background."""


@dataclass(frozen=True)
class Augmentation:
    size: Size
    """That of the batch's pictures."""
    whole: Size
    """How large a whole picture would be, before the random zoom."""
    zoom: float = 0.0
    """Pictures are scaled by up to e to this power, either way."""
    mosaic: float = 0.0
    """Share of the batch that is put together from parts of four pictures."""
    colour: float = 0.0
    flip: bool = True
    ssd_crop: bool = False
    """SSD's random crop, in place of the zoom."""


def make_batch(
    examples: Examples[BoxLabels], cache: PictureCache, how: Augmentation, random: np.random.Generator
) -> tuple[Tensor, Targets]:
    """Pixels (batch, height, width, 3) from 0 to 255, and their targets."""
    pictures, decoded = examples.labels, cache.get_many(examples.sources())
    canvases = np.full(how.size.batch(len(pictures)), MID_GREY, np.uint8)
    rows, (width, height) = [], how.size
    for first, canvas in enumerate(canvases):
        tiles = [(0, 0, width, height)]
        if random.random() < how.mosaic:
            x, y = (int(random.integers(side // 4, 3 * side // 4)) for side in how.size)
            tiles = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        # A mosaic's other parts come from the same batch, so it decodes nothing more.
        parts = [np.zeros((0, 5))]
        for offset, (left, top, right, bottom) in enumerate(tiles):
            member = (first + offset) % len(pictures)
            if (pixels := decoded[member]) is not None:
                placed = paste(canvas[top:bottom, left:right], pixels, pictures[member], how, random, first)
                parts.append(placed + np.array([left, top, left, top, 0]))
        rows.append(np.concatenate(parts))
    batch = torch.from_numpy(canvases)
    return jitter_colours(batch, random, how.colour) if how.colour else batch, _padded(rows)


def paste(
    tile: np.ndarray,
    pixels: np.ndarray,
    picture: BoxLabels,
    how: Augmentation,
    random: np.random.Generator,
    turn: int = 0,
) -> np.ndarray:
    """Fills `tile` with a random view of the picture. Returns the view's rows of corners and label."""
    tile_size, stored_size = np.array(tile.shape[1::-1]), np.array(pixels.shape[1::-1])
    boxes = picture.boxes / np.tile(picture.size, 2)
    # The view's start and extent, in shares of the picture; it may reach past the picture's edges.
    if how.ssd_crop:
        start, extent = _ssd_crop(boxes[picture.counted], random)
    else:
        stretch = random.uniform(-how.zoom, how.zoom) + random.uniform(-how.zoom, how.zoom, 2) / 4
        extent = tile_size / (np.exp(stretch) * how.whole)
        start = random.random(2) * (1 - extent)
    low = np.floor(start.clip(0, 1) * stored_size).astype(int).clip(max=stored_size - 1)
    high = np.maximum(np.ceil((start + extent).clip(0, 1) * stored_size).astype(int), low + 1)
    size = np.rint(np.minimum(1 / extent, 1) * tile_size).astype(int).clip(min=1)
    corner = np.minimum(np.rint((-start / extent).clip(min=0) * tile_size).astype(int), tile_size - size)
    view = resampled(pixels[low[1] : high[1], low[0] : high[0]], Size(*size.tolist()), turn)
    boxes = (boxes * np.tile(stored_size, 2) - np.tile(low, 2)) * np.tile(size / (high - low), 2)
    if how.flip and random.random() < 0.5:
        view = view.flip(1)
        boxes[:, [0, 2]] = size[0] - boxes[:, [2, 0]]
    tile[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]] = view.numpy()
    visible = boxes.clip(0, np.tile(size, 2))
    sides = visible[:, 2:] - visible[:, :2]
    mostly_there = sides.prod(1) >= LEAST_VISIBLE_SHARE * (boxes[:, 2:] - boxes[:, :2]).prod(1)
    labels = np.where(picture.counted & mostly_there, picture.labels, IGNORED)
    return np.column_stack([visible + np.tile(corner, 2), labels])[(sides >= LEAST_SIDE_PIXELS).all(1)]


def _ssd_crop(boxes: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A crop of 10% to 100% of the picture that covers a randomly chosen share of at least one box."""
    coverage = random.choice(SSD_COVERAGES)
    for _ in range(20):
        area, aspect = random.uniform(0.1, 1), math.exp(random.uniform(-0.7, 0.7))
        extent = np.sqrt(area * np.array([aspect, 1 / aspect]))
        start = random.random(2) * (1 - extent)
        covered = (np.minimum(boxes[:, 2:], start + extent) - np.maximum(boxes[:, :2], start)).clip(min=0).prod(1)
        if extent.max() <= 1 and (covered >= coverage * (boxes[:, 2:] - boxes[:, :2]).prod(1)).any():
            return start, extent
    return np.zeros(2), np.ones(2)


def _padded(rows: list[np.ndarray]) -> Targets:
    table = np.zeros((len(rows), max(1, *map(len, rows)), 5), np.float32)
    table[..., 4] = PADDING
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return Targets(torch.from_numpy(table[..., :4].copy()), torch.from_numpy(table[..., 4].astype(np.int64)))
