"""Depthwise gradients that stay on oneDNN's fast kernels.

oneDNN falls back to kernels 10 to 100 times slower for the input gradient of a strided depthwise convolution in
bfloat16, and for the weight gradient of a filter wider than three.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import is_depthwise

FAST_FILTER_WIDTH = 3
Pair = tuple[int, int]


@contextmanager
def fast_depthwise_gradients(network: nn.Module) -> Iterator[None]:
    """Within the block, `network`'s depthwise convolutions on an x86 CPU use the gradients below."""
    on_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    convs = [conv for conv in network.modules() if on_x86 and isinstance(conv, nn.Conv2d) and _gains(conv)]
    for conv in convs:
        vars(conv)["_conv_forward"] = partial(_convolve, conv)
    try:
        yield
    finally:
        for conv in convs:
            del vars(conv)["_conv_forward"]


def _gains(conv: nn.Conv2d) -> bool:
    if not is_depthwise(conv) or not conv.weight.is_cpu:
        return False
    plain = conv.dilation == (1, 1) and conv.padding_mode == "zeros" and not isinstance(conv.padding, str)
    return plain and conv.weight.requires_grad and (max(conv.stride) > 1 or conv.kernel_size[1] > FAST_FILTER_WIDTH)


def _convolve(conv: nn.Conv2d, features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else features.dtype
    return _Depthwise.apply(features.to(dtype), weight.to(dtype), None if bias is None else bias.to(dtype), conv)


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor, bias: Tensor | None, conv: nn.Conv2d) -> Tensor:
        context.save_for_backward(features, weight)
        context.geometry = conv.stride, conv.padding
        return F.conv2d(features, weight, bias, conv.stride, conv.padding, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None, None]:
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        arguments: tuple[Any, ...] = (gradient, *context.saved_tensors, *context.geometry)
        input_gradient = _input_gradient(*arguments) if context.needs_input_grad[0] else None
        bias_gradient = gradient.sum((0, 2, 3)) if context.needs_input_grad[2] else None
        return input_gradient, _weight_gradient(*arguments), bias_gradient, None


def _backward(gradient: Tensor, features: Tensor, weight: Tensor, stride: Pair, padding: Pair, wanted: int) -> Tensor:
    mask = [index == wanted for index in range(3)]  # input, weight, bias
    return torch.ops.aten.convolution_backward(
        gradient, features, weight, None, stride, padding, (1, 1), False, (0, 0), len(weight), mask
    )[wanted]


def _input_gradient(gradient: Tensor, features: Tensor, weight: Tensor, stride: Pair, padding: Pair) -> Tensor:
    if max(stride) == 1 or features.dtype == torch.float32:
        return _backward(gradient, features, weight, stride, padding, wanted=0)
    shape_only = torch.empty_like(features, dtype=torch.float32)
    return _backward(gradient.float(), shape_only, weight.float(), stride, padding, wanted=0).to(features.dtype)


def _weight_gradient(gradient: Tensor, features: Tensor, weight: Tensor, stride: Pair, padding: Pair) -> Tensor:
    """A wide filter's gradient is put together from strips three columns wide, each on a shifted input."""
    filter_width = weight.shape[3]
    if filter_width <= FAST_FILTER_WIDTH:
        return _backward(gradient, features, weight, stride, padding, wanted=1)
    result = torch.empty_like(weight)
    strip = weight[..., :FAST_FILTER_WIDTH].contiguous(memory_format=torch.channels_last)
    last = filter_width - FAST_FILTER_WIDTH
    for start in [*range(0, last, FAST_FILTER_WIDTH), last]:
        shifted = F.pad(features, (padding[1] - start, padding[1] - last + start, padding[0], padding[0]))
        result[..., start : start + FAST_FILTER_WIDTH] = _backward(gradient, shifted, strip, stride, (0, 0), wanted=1)
    return result
