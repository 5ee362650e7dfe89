"""The default detector's start: a backbone and head that were trained together on everyday photos."""

from pathlib import Path

import torch

from ...datasets.names import match_names
from ...engine.model import Model
from ...engine.model_file import load_model
from .anchorfree import AnchorFreeHead
from .head import DetectionHead

# A model file in float16, made by recipes/detector-start.
WEIGHTS = Path(__file__).with_name("pretrained.pt")


def pretrained_detector() -> Model:
    return load_model(WEIGHTS, lambda _: AnchorFreeHead)


@torch.no_grad()
def start_head(head: DetectionHead, pretrained: DetectionHead) -> list[str]:
    """A class starts as the pretrained one of its name, or else as their mean. Returns those of the first kind."""
    places = torch.from_numpy(match_names(head.classes, pretrained.classes))
    head.take_over(pretrained)
    for ours, theirs in zip(head.class_rows(), pretrained.class_rows(), strict=True):
        ours.copy_(torch.cat([theirs, theirs.mean(0, keepdim=True)])[places])  # place -1 is the mean
    return [name for name, place in zip(head.classes, places, strict=True) if place >= 0]
