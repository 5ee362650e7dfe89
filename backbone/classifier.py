"""The layers that an architecture has after its last stage, and the ImageNet classifier that its weights came with."""

from typing import NamedTuple

from torch import Tensor, nn

from . import timm_models, v1
from .checkpoints import Checkpoint
from .contract import Backbone

IMAGENET_CLASSES = 1000
CLASSIFIER_LAYERS = ("classifier", "fc", "head.fc")


class Published(NamedTuple):
    top: dict[str, Tensor]
    weight: Tensor | None
    """(1000, features), where the weights came with ImageNet's classes."""
    bias: Tensor | None


def build_top(backbone: Backbone) -> tuple[nn.Module, int]:
    """From the last map to the features that the classifier reads, and their number."""
    if backbone.spec.name in v1.VARIANTS:
        return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), backbone.channels[32]
    return timm_models.top(backbone.spec)


def published_classifier(backbone: Backbone, checkpoint: Checkpoint) -> Published:
    tensors = checkpoint.tensors
    top, features = build_top(backbone)
    state = {name: tensors[name] for name in top.state_dict()}
    for layer in CLASSIFIER_LAYERS:
        weight, bias = tensors.get(f"{layer}.weight"), tensors.get(f"{layer}.bias")
        # Google's first row is for background.
        if weight is not None and bias is not None and weight.flatten(1).shape in ((1000, features), (1001, features)):
            return Published(state, weight.flatten(1)[-IMAGENET_CLASSES:].float(), bias[-IMAGENET_CLASSES:].float())
    return Published(state, None, None)
