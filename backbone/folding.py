"""Folds batch norm into the convolution before it, and takes it out again."""

import copy
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights

from .layers import BatchNorm, SamePaddedConv

Network = TypeVar("Network", bound=nn.Module)
# Exact types: a subclass may standardise its weights, or do more in its forward.
PLAIN_LAYERS = (nn.Conv2d, SamePaddedConv, nn.BatchNorm2d, BatchNorm, BatchNormAct2d)
LEAST_SCALE = 1e-6


@torch.no_grad()
def fold(network: Network, run: Callable[[Network], object]) -> tuple[Network, dict[str, str]]:
    """A copy in evaluation mode with the same outputs, and the name of the norm that went into each convolution.

    `run` calls the copy once, which shows what feeds each batch norm.
    """
    network = copy.deepcopy(network).eval()
    names = {module: name for name, module in network.named_modules()}
    pairs = _pairs(network, run)
    for conv, norm in pairs.items():
        assert norm.running_mean is not None and norm.running_var is not None
        conv.weight, conv.bias = fuse_conv_bn_weights(
            conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        network.set_submodule(names[norm], norm.act if isinstance(norm, BatchNormAct2d) else nn.Identity())
    return network, {names[conv]: names[norm] for conv, norm in pairs.items()}


@torch.no_grad()
def unfold(trained: nn.Module, original: nn.Module, norms: dict[str, str]) -> None:
    """Makes `original` compute what its folded copy has learnt. The norms keep their statistics."""
    for name, module in trained.named_modules():
        target = original.get_submodule(name)
        if name not in norms:
            for key, parameter in module.named_parameters(recurse=False):
                target.get_parameter(key).copy_(parameter)
            continue
        norm = original.get_submodule(norms[name])
        assert isinstance(module, nn.Conv2d) and isinstance(target, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        assert norm.running_mean is not None and norm.running_var is not None and module.bias is not None
        deviation = (norm.running_var + norm.eps).sqrt()
        norm.weight.copy_(norm.weight.where(norm.weight.abs() > LEAST_SCALE, 1))  # a closed channel may have opened
        scale = norm.weight / deviation
        target.weight.copy_(module.weight / scale.view(-1, 1, 1, 1))
        norm.bias.copy_(module.bias + scale * (norm.running_mean - (0 if target.bias is None else target.bias)))


def _pairs(network: Network, run: Callable[[Network], object]) -> dict[nn.Conv2d, nn.BatchNorm2d]:
    parents = {child: parent for parent in network.modules() for child in parent.children()}
    pairs: dict[nn.Conv2d, nn.BatchNorm2d] = {}
    latest: list[tuple[nn.Conv2d, Tensor]] = []

    def watch(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(module, nn.Conv2d):
            latest[:] = [(module, output)]
        elif isinstance(module, nn.BatchNorm2d) and latest:
            conv, features = latest.pop()
            # A norm in another block, as in pre-activation networks, is not the only reader of those features.
            # A version above 0 means that something, such as an activation, has changed them in place.
            if features is inputs[0] and features._version == 0 and parents[conv] is parents[module]:
                pairs[conv] = module

    with ExitStack() as hooks:
        for module in network.modules():
            if type(module) in PLAIN_LAYERS:
                hooks.enter_context(module.register_forward_hook(watch))
        run(network)
    return pairs
