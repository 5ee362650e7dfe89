"""Fits a detector's input to the shape of its pictures and the size of their objects."""

import math
from dataclasses import dataclass

import numpy as np

from ...datasets.boxes import BoxLabels
from ...datasets.dataset import Examples
from ...inference.tiles import Tiling
from ...messages import say
from ...sizes import MOST_SIDE, Size
from ..trainer import Job

MEASURED_PICTURES = 5000
# Object sizes, in pixels of the input: what is aimed at, what is hard to find, and what is hardly ever found.
GOOD_PIXELS, POOR_PIXELS, LOST_PIXELS = 16, 8, 5
LARGEST_PASS = Size(640, 640)
# Tiles are worth their cost only where they show this many times the detail of one pass.
LEAST_GAIN = 1.25
STRIDE, OVERLAP_SHARE, PASS_STEP = 32, 0.2, 4


@dataclass(frozen=True)
class Scales:
    """What is usual in a set of pictures. A side is that of a square of the same area."""

    picture_side: float
    aspect: float
    small: float
    """The side that three quarters of the objects exceed, as a share of their picture's."""
    large: float
    """The longer edge that nearly all objects stay within, as a share of their picture's side."""

    @classmethod
    def of(cls, examples: Examples[BoxLabels]) -> "Scales | None":
        """None without any box."""
        pictures = examples.take(np.array([own.counted.any() for own in examples.labels])).sample(MEASURED_PICTURES)
        if not len(pictures):
            return None
        sizes = np.array([own.size for own in pictures.labels], float)
        sides = np.sqrt(sizes.prod(1))
        boxes = np.concatenate(
            [own.boxes[own.counted] / side for own, side in zip(pictures.labels, sides, strict=True)]
        )
        edges = boxes[:, 2:] - boxes[:, :2]
        small, large = np.quantile(np.sqrt(edges.prod(1)), 0.25), np.quantile(edges.max(1), 0.99)
        # The mean of the logarithms stretches a mix of wide and tall pictures least.
        aspect = np.exp(np.log(sizes[:, 0] / sizes[:, 1]).mean())
        return cls(*map(float, (np.median(sides), aspect, small, large)))

    def object_pixels(self, size: Size) -> float:
        return self.small * size.side

    def needs_tiles(self, size: Size, least_pixels: float) -> bool:
        return self.object_pixels(size) < least_pixels and self.picture_side > LEAST_GAIN * size.side

    def one_pass(self, longer_edge: int) -> Size:
        """The pictures' shape, and more than `longer_edge` if their objects need it."""
        stretch = math.sqrt(self.aspect)
        needed = min(GOOD_PIXELS / self.small, self.picture_side, LARGEST_PASS.side)  # enlarging shows nothing more
        side = max(longer_edge / max(stretch, 1 / stretch), needed)
        edges = (STRIDE * round(edge / STRIDE) for edge in (side * stretch, side / stretch))
        return Size(*(min(max(edge, 2 * STRIDE), MOST_SIDE) for edge in edges))

    def tiling(self, tile: Size) -> Tiling:
        side = max(GOOD_PIXELS / self.small, 2 * tile.side)
        tiling, side = Tiling([round(side**2)], round(OVERLAP_SHARE * min(tile))), min(side, self.picture_side)
        # Only an object that fits between two margins is sure to lie whole in some tile.
        while self.large * side > tiling.overlap - 2 * tiling.margin and side > tile.side:
            side /= PASS_STEP
            tiling.pixels.append(round(side**2))
        return tiling


def fitted_input(job: Job) -> tuple[Size, Tiling | None]:
    """The input's size, which follows the data where nothing else decides it, and the tiles that a picture needs."""
    options, model = job.options, job.start.model
    train, size, tiled = job.dataset.splits.get("train"), model.size, options.tiles
    if job.format_version < 3 or not train or not (scales := Scales.of(train)):
        return size, None
    # Tiles multiply the latency, so a size that was chosen on purpose gets them only on request.
    chosen = options.resolution or model.budget_ms or options.recipe == "paper"
    free = not (chosen or options.init or job.heads) and options.framework in (None, "anchorfree")
    if tiled is None and not chosen:
        tiled = scales.needs_tiles(LARGEST_PASS, POOR_PIXELS) if free else scales.needs_tiles(size, LOST_PIXELS)
    size = scales.one_pass(max(size)) if free and not tiled else size
    pixels = scales.object_pixels(size)
    if tiled:
        say(f"In one pass, small objects would be {pixels:.1f} px, so pictures are seen as tiles. See --no-tiles.")
        return size, scales.tiling(size)
    if size != model.size:
        say(f"Input: {size} px, from the pictures' shape and the objects' size. --resolution sets another.")
    if pixels < POOR_PIXELS:
        remedy = "Raise --resolution" + ", or add --tiles" * scales.needs_tiles(size, POOR_PIXELS)
        say(f"At {size} px, a quarter of the objects are under {pixels:.1f} px across, and hard to find. {remedy}.")
    return size, None
