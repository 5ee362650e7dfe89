"""Starts a narrow or shallow backbone from the most important channels of a larger pretrained one."""

import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn

from .contract import Backbone
from .layers import is_depthwise


@torch.no_grad()
def inherit_channels(narrow: Backbone, wide: Backbone) -> None:
    """Copies a slice of each of `wide`'s layers. The batch-norm statistics need estimating again afterwards."""
    importance = _importance(wide)
    kept = torch.arange(3)
    rejoining: dict[nn.Module, Tensor] = {}  # convolutions whose outputs are added to, or gate, an earlier tensor
    for name, module in narrow.named_modules():
        source = wide.get_submodule(name)
        if getattr(module, "has_skip", False) or isinstance(module, SqueezeExcite):
            rejoining[_mixing_convs(module)[-1]] = kept
        if isinstance(module, nn.Conv2d):
            inputs = torch.arange(1) if is_depthwise(module) else kept
            if module in rejoining:
                kept = rejoining[module]
            elif not is_depthwise(module):
                kept = importance[source].topk(module.out_channels).indices.sort().values
            state = {key: value[kept] for key, value in source.state_dict().items()}
            module.load_state_dict(state | {"weight": state["weight"][:, inputs]})
        elif isinstance(module, nn.BatchNorm2d):
            state = source.state_dict()
            module.load_state_dict({key: value[kept] if value.ndim else value for key, value in state.items()})


def _mixing_convs(module: nn.Module) -> list[nn.Conv2d]:
    return [layer for layer in module.modules() if isinstance(layer, nn.Conv2d) and not is_depthwise(layer)]


def _importance(backbone: Backbone) -> dict[nn.Module, Tensor]:
    """For each mixing convolution, how strong each output is where the next one reads it, times how much it is read."""
    importance: dict[nn.Module, Tensor] = {}
    producer, strength = None, torch.ones(3)
    for module in backbone.modules():
        if isinstance(module, nn.BatchNorm2d):
            assert module.running_var is not None
            # A dead channel has no variance for its scale to multiply.
            strength = module.weight.abs() * (module.running_var / (module.running_var + module.eps)).sqrt()
        elif isinstance(module, nn.Conv2d) and not is_depthwise(module):
            if producer is not None:
                filters = module.weight / module.weight.flatten(1).norm(dim=1).clamp(min=1e-6).view(-1, 1, 1, 1)
                importance[producer] = strength * filters.transpose(0, 1).flatten(1).norm(dim=1)
            producer, strength = module, torch.ones(module.out_channels)
    assert producer is not None
    return importance | {producer: strength}
