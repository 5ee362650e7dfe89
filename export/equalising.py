"""Evens out the channels between two convolutions, which INT8 makes share one scale (Nagel et al., 2019)."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn

from ..backbone.layers import is_depthwise
from ..engine.model import Model

MOST_GAIN, PICTURES_AT_ONCE = 16, 8


@torch.no_grad()
def equalised(model: Model, calibration: Sequence[np.ndarray]) -> Model:
    """A folded copy with the same outputs."""
    model, pixels = model.for_inference(), torch.from_numpy(np.stack(calibration))
    peaks: dict[nn.Conv2d, Tensor] = {}  # of each convolution's input channels, in the order in which they run

    def note(conv: nn.Conv2d, inputs: tuple[Tensor, ...]) -> None:
        peak = inputs[0].abs().amax((0, 2, 3))
        peaks[conv] = peak.maximum(peaks.get(conv, peak))

    def outputs() -> Tensor:
        return torch.cat([part.flatten() for parts in model(pixels[:1]).values() for part in parts])

    with ExitStack() as hooks:
        for module in model.modules():
            if isinstance(module, nn.Conv2d):
                hooks.enter_context(module.register_forward_pre_hook(note))
        for batch in pixels.split(PICTURES_AT_ONCE):
            model(batch)
    expected = outputs()
    for first, second in itertools.pairwise(peaks):
        if first.out_channels == second.in_channels and (second.groups == 1 or is_depthwise(second)):
            gains = _gains(peaks[second], second)
            _move(first, second, gains)
            # Where something else reads the map too, or its activation is not linear in scale, the outputs show it.
            if not torch.allclose(outputs(), expected, rtol=1e-3, atol=1e-5):
                _move(first, second, 1 / gains)
    return model


def _gains(peaks: Tensor, reader: nn.Conv2d) -> Tensor:
    """A depthwise reader has a weight scale for each channel. Any other would take the spread into its weights."""
    gains = (peaks.max() / peaks).nan_to_num(1, posinf=1)
    if not is_depthwise(reader):
        weights = (reader.weight / reader.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12)).abs()
        gains = (gains * weights.amax((0, 2, 3))).sqrt()
    return gains.clamp(1, MOST_GAIN)


def _move(first: nn.Conv2d, second: nn.Conv2d, gains: Tensor) -> None:
    first.weight.mul_(gains.view(-1, 1, 1, 1))
    if first.bias is not None:
        first.bias.mul_(gains)
    second.weight.div_(gains.view(-1, 1, 1, 1) if is_depthwise(second) else gains.view(1, -1, 1, 1))
