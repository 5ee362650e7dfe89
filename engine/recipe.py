"""How a model is trained, and the learning rate as a pure function of a run's position."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ..inference.description import Resize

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

    least_area: float = 1.0
    """A random view covers at least this share of its picture."""
    most_aspect: float = 4 / 3
    colour: float = 1.0
    """Scales the changes of colour."""
    grey: float = 0.0
    """The share of views without colour."""
    flip: bool = True
    windows: bool = False
    """Early steps may see a smaller input."""
    ssd_crop: bool = False
    dropout: float = 0.0
    label_smoothing: float = 0.0
    resize: Resize | None = None
    """How the model must fit a picture to its input. None leaves that as it is."""

    epochs: int | None = None
    minutes: float | None = None
    seed: int = 0
    precision: str = "auto"

    def lr_share(self, position: Position) -> float:
        if self.optimizer == "rmsprop":
            return 0.94 ** (position.epoch // 2)
        rising, falling = 0.1 + position.progress / WARM_UP, (1 - position.progress) / (1 - DECAY_FROM)
        return max(LAST_SHARE, min(rising, 1, falling))

    def passes(self, pictures: int) -> int:
        """By default the number of steps grows with the root of the data's size, within bounds on the passes."""
        return self.epochs or max(12, round(self.effort * min(200, 1500 / math.sqrt(pictures))))


def paper_recipe(recipe: Recipe, lr: float, batch_size: int) -> Recipe:
    """The paper's optimiser on all layers alike, with the pictures of `recipe`."""
    plain = replace(recipe, pretrained_lr_share=1, frozen_stride=0, frozen_norms=False, effort=1, label_smoothing=0)
    return replace(plain, optimizer="rmsprop", lr=lr, batch_size=batch_size, weight_decay=4e-5)
