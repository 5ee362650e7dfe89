"""Batches of random views, and a loss on the head's outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from ...datasets.cache import PictureCache, Stored
from ...datasets.colour import jitter_colours
from ...datasets.views import Cropping, View, render
from ...engine.history import Row
from ...engine.model import Head, Maps, Model
from ...engine.objective import HeadObjective
from ...engine.recipe import Position


@dataclass
class PooledObjective(HeadObjective):
    head: str
    pictures: Sequence[Stored]
    cache: PictureCache
    side: int
    cropping: Cropping
    dropout: float
    targets: Callable[[list[int]], Tensor]
    loss: Callable[[Tensor, Tensor], Tensor]
    score: Callable[[Model], Row]

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        indices, decoded = self.readable(indices)
        pixels = render(decoded, [self.cropping.view(random) for _ in indices], self.side)
        return self.coloured(pixels, random), self.targets(indices)

    def plain_batch(self, indices: list[int]) -> tuple[Tensor, Tensor]:
        """The pictures whole and unchanged."""
        indices, decoded = self.readable(indices)
        return render(decoded, [View()] * len(indices), self.side), self.targets(indices)

    def readable(self, indices: list[int]) -> tuple[list[int], list[np.ndarray | None]]:
        """Another picture of the batch stands in for one that cannot be read."""
        pairs = list(zip(indices, self.cache.get_many([self.pictures[index] for index in indices]), strict=True))
        spare = next((pair for pair in pairs if pair[1] is not None), pairs[0])
        pairs = [spare if pair[1] is None else pair for pair in pairs]
        return [index for index, _ in pairs], [pixels for _, pixels in pairs]

    def coloured(self, pixels: Tensor, random: np.random.Generator) -> Tensor:
        return jitter_colours(pixels, random, self.cropping.colour) if self.cropping.colour else pixels

    def head_losses(self, head: Head, maps: Maps, side: int, targets: Any) -> dict[str, Tensor]:
        return {"head": self.loss(head(maps, self.dropout), targets)}

    def validate(self, model: Model) -> Row:
        return self.score(model)
