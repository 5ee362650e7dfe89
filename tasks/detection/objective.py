"""What the training loop needs from detection: batches, losses and a quick score."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor

from ...datasets.cache import PictureCache
from ...datasets.detection.batches import Augmentation, BatchMaker, Targets
from ...datasets.detection.records import DetectionSet
from ...engine.history import Row
from ...engine.model import Model
from ...engine.recipe import Position
from ...options import DetectOptions
from .detector import FAINT_CANDIDATES, Detector
from .frameworks import Framework
from .scoring import find

QUICK_SCORE_PIXELS = 128 * 320 * 320
# Augmentation grows as pictures are repeated, which is when a model starts to learn them by heart.
EPOCHS_PER_STRENGTH, MOST_STRENGTH = 45, 2
# The end of a run sees plainer pictures, more like those that the model will meet.
CALM_FROM = 0.85
# Early steps see a smaller window on each picture. It costs less, and objects keep their size.
FIRST_WINDOW, WHOLE_FROM = 0.6, 0.7


@dataclass
class DetectionObjective:
    dataset: DetectionSet
    cache: PictureCache
    framework: Framework
    head: str
    resolution: int
    options: DetectOptions

    @property
    def pictures(self) -> list[Path]:
        return [picture.path for picture in self.dataset.splits["train"]]

    def augmentation(self, position: Position) -> Augmentation:
        flip, resolution = self.options.flip, self.resolution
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

    def losses(self, model: Model, batch: tuple[Tensor, Targets]) -> dict[str, Tensor]:
        pixels, targets = batch
        head = model.head(self.head)
        return self.framework.loss(head, model.backbone(pixels, head.last_stride), pixels.shape[1], targets)

    def validate(self, model: Model) -> Row:
        pictures = self.dataset.splits["val"]
        most = max(16, self.framework.recipe.effort * QUICK_SCORE_PIXELS / self.resolution**2)
        sample = pictures[:: int(np.ceil(len(pictures) / most))]
        detector = Detector(model, for_scoring=True, most_candidates=FAINT_CANDIDATES)
        scores = find(detector, self.head, self.dataset, sample).coco_map()
        return {"val_AP": scores["AP"], "val_AP50": scores["AP50"]}
