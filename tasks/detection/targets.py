"""A detector's batches, with augmentation that follows the run's progress."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from ...datasets.box_batches import Augmentation, make_batch
from ...datasets.boxes import BoxLabels
from ...datasets.cache import PictureCache
from ...datasets.dataset import Examples
from ...engine.model import Maps, Model
from ...engine.plan import Targets
from ...engine.recipe import Position, Recipe
from ...sizes import Size

# Augmentation grows as pictures are repeated, which is when a model starts to learn them by heart.
EPOCHS_PER_STRENGTH, MOST_STRENGTH = 45, 2
# The end of a run sees plainer pictures, more like those that the model will meet.
CALM_FROM = 0.85
# Early steps see a smaller window on each picture. It costs less, and objects keep their size.
FIRST_WINDOW, WHOLE_FROM = 0.6, 0.7


@dataclass
class DetectionTargets(Targets):
    head: str
    examples: Examples[BoxLabels]
    cache: PictureCache
    size: Size
    recipe: Recipe
    loss: Callable[..., dict[str, Tensor]]

    def augmentation(self, position: Position) -> Augmentation:
        recipe, size = self.recipe, self.size
        if recipe.ssd_crop:
            return Augmentation(size, size, flip=recipe.flip, ssd_crop=True)
        strength = min(MOST_STRENGTH, position.epoch / EPOCHS_PER_STRENGTH)
        if position.progress >= CALM_FROM:
            strength = max(0, strength - 1)
        cut = (1 - FIRST_WINDOW) * max(0, 1 - position.progress / WHOLE_FROM) * recipe.windows
        window = Size(*(side - 32 * round(side * cut / 32) for side in size))
        colour = (0.3 + 0.6 * strength) * recipe.colour
        return Augmentation(window, size, 0.1 + 0.25 * strength, 0.5 * strength, colour, recipe.flip)

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> Any:
        return make_batch(self.examples.take(np.array(indices)), self.cache, self.augmentation(position), random)

    def head_losses(self, model: Model, maps: Maps, size: Size, wanted: Any) -> dict[str, Tensor]:
        return self.loss(model.head(self.head), maps, size, wanted)
