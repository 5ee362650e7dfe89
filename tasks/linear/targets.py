"""Batches of random views, and a loss on the head's outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from ...datasets.cache import PictureCache, Stored
from ...datasets.colour import jitter_colours, some_in_grey
from ...datasets.views import View, random_view, render
from ...engine.model import Maps, Model
from ...engine.plan import Targets
from ...engine.recipe import Position, Recipe
from ...sizes import Size


@dataclass
class ViewTargets(Targets):
    head: str
    pictures: Sequence[Stored]
    cache: PictureCache
    size: Size
    recipe: Recipe
    wanted: Callable[[list[int]], Any]
    """The targets of these pictures."""
    loss: Callable[[Tensor, Tensor], Tensor]
    mult_adds: int = 0
    """What it costs to find a picture's target."""

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> Any:
        indices, decoded = self.readable(indices)
        return self.rendered(decoded, [self.view(random) for _ in indices], random), self.wanted(indices)

    def plain_batch(self, indices: list[int]) -> tuple[Tensor, Tensor]:
        """The pictures whole and unchanged."""
        indices, decoded = self.readable(indices)
        return render(decoded, [View()] * len(indices), self.size), self.wanted(indices)

    def readable(self, indices: list[int]) -> tuple[list[int], list[np.ndarray | None]]:
        """Another picture of the batch stands in for one that cannot be read."""
        pairs = list(zip(indices, self.cache.get_many([self.pictures[index] for index in indices]), strict=True))
        spare = next((pair for pair in pairs if pair[1] is not None), pairs[0])
        pairs = [spare if pair[1] is None else pair for pair in pairs]
        return [index for index, _ in pairs], [pixels for _, pixels in pairs]

    def view(self, random: np.random.Generator) -> View:
        return random_view(random, self.recipe.least_area, self.recipe.most_aspect, self.recipe.flip)

    def rendered(self, decoded: list[np.ndarray | None], views: list[View], random: np.random.Generator) -> Tensor:
        pixels = render(decoded, views, self.size, varied=True)
        if not self.recipe.colour:
            return pixels
        pixels = jitter_colours(pixels, random, self.recipe.colour)
        return some_in_grey(pixels, random, self.recipe.grey) if self.recipe.grey else pixels

    def head_losses(self, model: Model, maps: Maps, size: Size, wanted: Any) -> dict[str, Tensor]:
        return {"head": self.loss(model.head(self.head)(maps, self.recipe.dropout), wanted)}
