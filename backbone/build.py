"""Builds any backbone, with random weights, from its description."""

from torch import nn

from . import timm_models, v1
from .contract import Backbone, BackboneSpec


def build_backbone(spec: BackboneSpec) -> Backbone:
    if spec.name in v1.VARIANTS:
        return v1.build_v1(spec)
    return timm_models.cut_into_stages(spec, timm_models.create(spec))


def build_classifier_top(backbone: Backbone, classes: int) -> nn.Module:
    """The layers that the architecture puts between its last map and its class scores."""
    if backbone.spec.name in v1.VARIANTS:
        return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(backbone.channels[32], classes))
    return timm_models.classifier_top(backbone.spec, classes)
