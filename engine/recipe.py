"""How a model is trained, and the learning rate as a pure function of a run's position."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

WARM_UP = 0.04
DECAY_FROM = 0.4
LAST_SHARE = 0.02


class Position(NamedTuple):
    progress: float
    """From 0 to 1, in steps under --epochs and in time under --minutes."""
    epoch: float


@dataclass(frozen=True)
class Recipe:
    optimizer: Literal["muon", "rmsprop"]
    lr: float
    batch_size: int
    weight_decay: float
    pretrained_lr_share: float = 1.0
    """Pretrained layers train at this share of `lr`."""
    frozen_stride: int = 0
    """Pretrained stages up to this stride do not train."""
    frozen_norms: bool = False
    """Pretrained batch norms keep their statistics."""
    effort: float = 1.0
    """Scales the default length."""
    head_lrs: dict[str, float] = field(default_factory=dict)
    """By head, a rate in place of `lr`."""

    def lr_share(self, position: Position) -> float:
        if self.optimizer == "rmsprop":
            return 0.94 ** (position.epoch // 2)
        rising, falling = 0.1 + position.progress / WARM_UP, (1 - position.progress) / (1 - DECAY_FROM)
        return max(LAST_SHARE, min(rising, 1, falling))

    def default_epochs(self, pictures: int) -> int:
        """The number of steps grows with the root of the data's size, within bounds on the passes over it."""
        return max(12, round(self.effort * min(200, 1500 / math.sqrt(pictures))))


def paper_recipe(lr: float, batch_size: int) -> Recipe:
    return Recipe("rmsprop", lr, batch_size, weight_decay=4e-5)
