"""Cuts timm's convolutional models into stages."""

from collections.abc import Iterator
from typing import Any

import timm
import torch
from torch import nn

from ..messages import UserError
from .contract import Backbone, BackboneSpec

# Our short names -> timm's family, and the weights that `--weights auto` takes at width 1.
FAMILIES = {
    "v2": ("mobilenetv2", "mobilenetv2_100.ra_in1k"),
    "v3-small": ("mobilenetv3_small", "mobilenetv3_small_100.lamb_in1k"),
    "v3-large": ("mobilenetv3_large", "mobilenetv3_large_100.ra_in1k"),
    "v4-small": ("mobilenetv4_conv_small", "mobilenetv4_conv_small.e2400_r224_in1k"),
}


def widths(name: str) -> dict[float, str]:
    """The widths at which timm defines a backbone, each with its architecture's name."""
    if name not in FAMILIES:
        if not timm.is_model(name):
            known = ", ".join(["v1", "v1-shallow", "v1-full", *FAMILIES])
            raise UserError(f"--backbone {name} is unknown. Choose {known}, or a convolutional model of timm.")
        return {1.0: name.split(".")[0]}
    family, default = FAMILIES[name]
    found = {int(model[-3:]) / 100: model for model in timm.list_models(f"{family}_[0-9][0-9][0-9]")}
    return dict(sorted((found | {1.0: default.split(".")[0]}).items()))


def architecture(name: str, width: float) -> str:
    defined = widths(name)
    if width not in defined:
        choices = ", ".join(f"{choice:g}" for choice in defined)
        raise UserError(f"{name} has no width {width:g}. Choose --width from {choices}; --backbone v1 takes any.")
    return defined[width]


def identify(timm_architecture: str) -> tuple[str, float]:
    """Our name and width for one of timm's architectures."""
    known = {model: (name, width) for name in FAMILIES for width, model in widths(name).items()}
    return known.get(timm_architecture, (timm_architecture, 1.0))


def create(spec: BackboneSpec) -> nn.Module:
    return timm.create_model(architecture(spec.name, spec.width), num_classes=0)


def cut_into_stages(spec: BackboneSpec, model: nn.Module) -> Backbone:
    stages = [nn.Sequential(*map(model.get_submodule, names)) for names in _stage_layers(model, spec).values()]
    backbone = Backbone(spec, stages, {stride: end["num_chs"] for stride, end in _stage_ends(model).items()})
    if spec.name not in FAMILIES and not _computes_the_same(backbone, model):
        raise _unsuitable(spec)
    return backbone


def top(spec: BackboneSpec) -> tuple[nn.Module, int]:
    """timm's model with its stages and its classifier taken out, and the number of features that it gives."""
    model: Any = create(spec)
    for names in _stage_layers(model, spec).values():
        for name in names:
            model.set_submodule(name, nn.Identity())
    return model, getattr(model, "head_hidden_size", model.num_features)


def _stage_ends(model: nn.Module) -> dict[int, dict[str, Any]]:
    features: Any = getattr(model, "feature_info", [])
    return {end["reduction"]: end for end in getattr(features, "info", features) if end["reduction"] > 1}


def _stage_layers(model: nn.Module, spec: BackboneSpec) -> dict[int, list[str]]:
    """The names of the layers that make up each stage, in the order in which the model declares them."""
    strides = {end["module"]: stride for stride, end in _stage_ends(model).items()}

    def layers(module: nn.Module, prefix: str) -> Iterator[str]:
        for name, child in module.named_children():
            path = prefix + name
            if isinstance(child, nn.ModuleList) or any(end.startswith(f"{path}.") for end in strides):
                yield from layers(child, f"{path}.")
            else:
                yield path

    stages, pending = {}, []
    for name in layers(model, ""):
        pending.append(name)
        if name in strides:
            stages[strides[name]], pending = pending, []
    if list(stages) != list(strides.values()) or list(stages)[-3:] != [8, 16, 32]:
        raise _unsuitable(spec)
    return stages


@torch.no_grad()
def _computes_the_same(backbone: Backbone, model: nn.Module) -> bool:
    """Whether running the stages one after another is what the model's own forward does."""
    side = max(96, getattr(model, "pretrained_cfg", {}).get("min_input_size", [0])[-1])
    pixels = torch.arange(side * side * 3).reshape(1, side, side, 3) % 251
    expected = []
    last_layer = model.get_submodule(_stage_ends(model)[32]["module"])
    model.eval()
    try:
        with last_layer.register_forward_hook(lambda _, __, output: expected.append(output.clone())):
            model((pixels * backbone.gain + backbone.offset).permute(0, 3, 1, 2))
        maps = backbone(pixels)
        laid_out = all(maps[stride].shape[1] == channels for stride, channels in backbone.channels.items())
        return laid_out and bool((maps[32] - expected[0]).norm() <= 1e-3 * expected[0].norm())
    except (RuntimeError, TypeError, AssertionError, AttributeError, ValueError, IndexError):
        return False
    finally:
        model.train()


def _unsuitable(spec: BackboneSpec) -> UserError:
    return UserError(
        f"{spec.name} is not a chain of convolutional stages that ends at strides 8, 16 and 32, so it cannot be a "
        "backbone. MobileNets, EfficientNets, ResNets, RegNets and ConvNeXts are."
    )
