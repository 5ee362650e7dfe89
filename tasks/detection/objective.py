"""What the training loop needs from detection: batches, losses and a quick score."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ...datasets.box_batches import Augmentation, BatchMaker, Targets
from ...datasets.cache import PictureCache
from ...datasets.dataset import DataSet
from ...engine.history import Row
from ...engine.model import Head, Maps, Model
from ...engine.network import TorchNetwork
from ...engine.objective import HeadObjective
from ...engine.recipe import Position
from ...inference.network import FAINTEST_SCORE
from ...options import TrainOptions
from ..scoring import curve_points
from .frameworks import Framework
from .scoring import find_boxes

QUICK_SCORE_PIXELS = 128 * 320 * 320
# Augmentation grows as pictures are repeated, which is when a model starts to learn them by heart.
EPOCHS_PER_STRENGTH, MOST_STRENGTH = 45, 2
# The end of a run sees plainer pictures, more like those that the model will meet.
CALM_FROM = 0.85
# Early steps see a smaller window on each picture. It costs less, and objects keep their size.
FIRST_WINDOW, WHOLE_FROM = 0.6, 0.7


@dataclass
class DetectionObjective(HeadObjective):
    dataset: DataSet
    cache: PictureCache
    framework: Framework
    head: str
    resolution: int
    options: TrainOptions

    def __post_init__(self) -> None:
        self.pictures = self.dataset.sources("train")

    def augmentation(self, position: Position) -> Augmentation:
        flip, resolution = bool(self.options.flip), self.resolution
        if self.options.recipe == "paper":
            return Augmentation(resolution, flip=flip, ssd_crop=True)
        strength = min(MOST_STRENGTH, position.epoch / EPOCHS_PER_STRENGTH)
        if position.progress >= CALM_FROM:
            strength = max(0, strength - 1)
        cut = (1 - FIRST_WINDOW) * max(0, 1 - position.progress / WHOLE_FROM) if self.framework.any_window else 0
        side = resolution - 32 * round(resolution * cut / 32)
        return Augmentation(
            side,
            magnification=resolution / side,
            zoom=0.1 + 0.25 * strength,
            mosaic=0.5 * strength,
            colour=(0.3 + 0.6 * strength) * self.options.colour,
            flip=flip,
        )

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> tuple[Tensor, Targets]:
        return BatchMaker(self.dataset.splits["train"], self.cache).make(indices, self.augmentation(position), random)

    def head_losses(self, head: Head, maps: Maps, side: int, targets: Targets) -> dict[str, Tensor]:
        return self.framework.loss(head, maps, side, targets)

    def validate(self, model: Model) -> Row:
        most = max(16, int(self.framework.recipe.effort * QUICK_SCORE_PIXELS / self.resolution**2))
        network = TorchNetwork(model, FAINTEST_SCORE, [self.head], quick=True)
        found = find_boxes(network, self.head, self.dataset.with_split("val", ["val"], most), "val")
        return curve_points("detect", found.headline())
