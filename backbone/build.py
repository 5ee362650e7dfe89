"""Builds any backbone, with random weights, from its description."""

from . import timm_models, v1
from .contract import Backbone, BackboneSpec


def build_backbone(spec: BackboneSpec) -> Backbone:
    if spec.name in v1.VARIANTS:
        return v1.build_v1(spec)
    return timm_models.cut_into_stages(spec, timm_models.create(spec))
