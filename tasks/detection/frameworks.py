"""Each `--framework`: its head, loss, default backbone and input size, and its recipes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from ...engine.recipe import Recipe, paper_recipe
from .anchorfree import AnchorFreeHead
from .anchorfree_loss import anchorfree_loss
from .frcnn import FasterRcnnHead
from .frcnn_loss import frcnn_loss
from .head import DetectionHead
from .ssd import SsdHead
from .ssd_loss import ssd_loss

_DETECTING = partial(Recipe, "muon", resize="stretch")
_PAPER = partial(paper_recipe, _DETECTING(0, 0, 0, colour=0, ssd_crop=True))
PAPER_RECIPE = _PAPER(lr=0.004, batch_size=24)


@dataclass(frozen=True)
class Framework:
    head: Callable[..., DetectionHead]
    loss: Callable[..., dict[str, Tensor]]
    backbone: str
    resolution: int
    recipe: Recipe
    paper_recipe: Recipe = PAPER_RECIPE


_FRCNN = Framework(
    FasterRcnnHead,
    frcnn_loss,
    "v1",
    300,
    _DETECTING(1.5e-3, 4, 0.05, pretrained_lr_share=0.5, frozen_stride=8, frozen_norms=True, effort=0.2),
    replace(_PAPER(lr=3e-4, batch_size=2), frozen_norms=True, effort=0.2),
)
FRAMEWORKS = {
    "anchorfree": Framework(
        AnchorFreeHead,
        anchorfree_loss,
        "v4-small",
        320,
        _DETECTING(5e-3, 16, 0.1, pretrained_lr_share=0.25, frozen_stride=4, windows=True),
    ),
    "ssd300": Framework(
        SsdHead, ssd_loss, "v1", 300, _DETECTING(3e-3, 8, 0.05, pretrained_lr_share=0.5, frozen_stride=4)
    ),
    "frcnn300": _FRCNN,
    "frcnn600": replace(_FRCNN, resolution=600),
}


def framework_of(head: DetectionHead, side: float) -> str:
    """The name that a trained head goes by."""
    names = [name for name, framework in FRAMEWORKS.items() if framework.head is type(head)]
    return min(names, key=lambda name: abs(FRAMEWORKS[name].resolution - side))
