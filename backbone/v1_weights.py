"""Loads V1 from timm's layout and from Google's weights in transformers' layout."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from torch import nn

from .checkpoints import Checkpoint
from .contract import Backbone, BackboneSpec
from .v1 import BLOCKS, build_v1

GOOGLE_STEM = "mobilenet_v1.conv_stem.convolution.weight"
TIMM_BLOCKS_IN_STAGE = (1, 2, 2, 6, 2)
TIMM_BLOCKS = [f"blocks.{stage}.{block}" for stage, count in enumerate(TIMM_BLOCKS_IN_STAGE) for block in range(count)]


def is_v1(checkpoint: Checkpoint) -> bool:
    names = checkpoint.tensors.keys()
    # Later generations use the same names, and add a projection to their blocks. `100h` adds a layer on top.
    has_more = any("conv_pwl" in name or "conv_head" in name for name in names)
    from_timm = f"{TIMM_BLOCKS[-1]}.conv_dw.weight" in names and not has_more
    return from_timm or GOOGLE_STEM in names


def load_v1(checkpoint: Checkpoint) -> Backbone:
    """The full V1 at the checkpoint's own width, padding, epsilon and normalisation."""
    tensors, settings = checkpoint.tensors, checkpoint.settings
    from_google = GOOGLE_STEM in tensors
    names = list(_google_names() if from_google else _timm_names())
    spec = BackboneSpec("v1", width=len(tensors[f"{names[-1][0]}.weight"]) / BLOCKS[-1][0])
    if from_google:
        padding, epsilon = settings.get("tf_padding", True), settings.get("layer_norm_eps", 1e-3)
        spec = replace(spec, same_padding=padding, norm_epsilon=epsilon)
    backbone = build_v1(with_normalisation(spec, settings))
    ours = [module for module in backbone.modules() if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    for module, name in zip(ours, (name for pair in names for name in pair), strict=True):
        module.load_state_dict({key: tensors.get(f"{name}.{key}") for key in module.state_dict()})
    return backbone


def with_normalisation(spec: BackboneSpec, settings: dict[str, Any]) -> BackboneSpec:
    """Takes the mean and deviation from timm's or transformers' settings, where they give them."""
    timm_settings = settings.get("pretrained_cfg", settings)
    mean = timm_settings.get("mean") or settings.get("image_mean", spec.mean)
    std = timm_settings.get("std") or settings.get("image_std", spec.std)
    return replace(spec, mean=tuple(mean), std=tuple(std))


def _google_names() -> Iterator[tuple[str, str]]:
    for layer in ["conv_stem", *(f"layer.{index}" for index in range(2 * len(BLOCKS)))]:
        yield f"mobilenet_v1.{layer}.convolution", f"mobilenet_v1.{layer}.normalization"


def _timm_names() -> Iterator[tuple[str, str]]:
    yield "conv_stem", "bn1"
    for block in TIMM_BLOCKS:
        yield f"{block}.conv_dw", f"{block}.bn1"
        yield f"{block}.conv_pw", f"{block}.bn2"
