"""Random views of whole pictures, for the tasks that label a picture as a whole."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..sizes import Size
from .colour import MID_GREY

# Apps resize without antialiasing, which from a large photo comes close to taking the nearest pixel.
RESAMPLINGS = (("bilinear", True), ("bilinear", False), ("bilinear", True), ("nearest-exact", False))


class View(NamedTuple):
    """A window, in shares of the picture's sides."""

    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0
    mirrored: bool = False


def random_view(random: np.random.Generator, least_area: float, most_aspect: float, flip: bool) -> View:
    area, aspect = random.uniform(least_area, 1), most_aspect ** random.uniform(-1, 1)
    width, height = min(1, math.sqrt(area * aspect)), min(1, math.sqrt(area / aspect))
    left, top, lot = random.random(3)
    return View(left * (1 - width), top * (1 - height), width, height, flip and lot < 0.5)


def resampled(pixels: np.ndarray, size: Size, turn: int = 0) -> Tensor:
    """uint8 (height, width, 3) at that size. Each `turn` takes the next way to resample, and 0 the smoothest."""
    mode, antialias = RESAMPLINGS[turn % len(RESAMPLINGS)]
    planes = torch.from_numpy(pixels)[None].permute(0, 3, 1, 2)
    return F.interpolate(planes, size[::-1], mode=mode, antialias=antialias)[0].permute(1, 2, 0)


def render(pictures: Sequence[np.ndarray | None], views: Sequence[View], size: Size, varied: bool = False) -> Tensor:
    """uint8 (batch, height, width, 3), `varied` in its resampling. A picture that could not be read is grey."""
    batch = torch.full(size.batch(len(pictures)), MID_GREY, dtype=torch.uint8)
    for place, (pixels, view) in enumerate(zip(pictures, views, strict=True)):
        if pixels is not None:
            rows, columns = _span(view.top, view.height, len(pixels)), _span(view.left, view.width, pixels.shape[1])
            resized = resampled(pixels[rows, columns], size, place * varied)
            batch[place] = resized.flip(1) if view.mirrored else resized
    return batch


def _span(start: float, extent: float, pixels: int) -> slice:
    first = min(round(start * pixels), pixels - 1)
    return slice(first, first + max(1, round(extent * pixels)))
