"""The arithmetic of INT8: a tensor's grid, and whole weights that keep a layer's outputs."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

STEPS, BINS = 255, 2048
# The shares of a tensor's extremes that its grid may end at.
REACHES = torch.linspace(0.3, 1, 15)
# XNNPACK refuses a layer whose output has far finer steps than its input, as a dead one's would be.
LEAST_RANGE = 0.01
# The work grows with the cube of a layer's width.
MOST_FITTED_WIDTH = 6144
DAMPING, FEW_ROWS_DAMPING = 0.02, 3


class Grid(NamedTuple):
    """A whole number `n` from 0 to 255 stands for `scale * (n - zero)`."""

    scale: float
    zero: int

    def rounded(self, values: Tensor) -> Tensor:
        return (values / self.scale).round_().clamp_(-self.zero, STEPS - self.zero).mul_(self.scale)


def best_grid(tensors: Sequence[Tensor]) -> Grid:
    """With the least squared error: giving up rare extremes makes every step finer."""
    low, high = min(0, *(own.min().item() for own in tensors)), max(LEAST_RANGE, *(own.max().item() for own in tensors))
    counts = torch.stack([own.histc(BINS, low, high) for own in tensors]).sum(0)
    values = torch.linspace(low, high, BINS)
    lows, highs = torch.cartesian_prod(low * REACHES, high * REACHES).T
    clipped = (values - values.clamp(lows[:, None], highs[:, None])).square() @ counts
    rounded = counts[int(low == 0) :].sum() * ((highs - lows) / STEPS) ** 2 / 12  # a ReLU's zeros are exact
    best = (clipped + rounded).argmin()
    scale = (highs[best] - lows[best]).item() / STEPS
    return Grid(scale, round(-lows[best].item() / scale))


class Weights(NamedTuple):
    values: Tensor
    bias: Tensor
    scales: Tensor | None = None
    """For each output, where the values are multiples of it."""


def fitted(weight: Tensor, inputs: Tensor, wanted: Tensor, most: int | None, least_scale: Tensor) -> Weights:
    """Weights that take `inputs` (groups, rows, width), as quantised layers give them, to `wanted` (groups, rows, n).

    `weight` is (groups, n, width). With `most`, the result is whole numbers up to it, times a scale for each output.
    """
    centre, middle = inputs.mean(1, keepdim=True), wanted.mean(1, keepdim=True)
    inputs, inverse, scales = inputs - centre, None, None
    if inputs.shape[2] <= MOST_FITTED_WIDTH:
        inverse, errors = _inverse_moments(inputs), wanted - middle - inputs @ weight.mT
        weight = weight + ((errors.mT @ inputs).double() @ inverse).float()
    if most:
        scales = (weight.abs().amax(2) / most).maximum(least_scale)
        steps = weight / scales[..., None]
        weight = (steps.round() if inverse is None else _rounded(steps, inverse, most)) * scales[..., None]
    return Weights(weight, (middle - centre @ weight.mT).flatten(), None if scales is None else scales.flatten())


def _inverse_moments(inputs: Tensor) -> Tensor:
    """Damped, so that weights stay near where they were, and more so where few rows would be learnt by heart."""
    moments, (_, rows, width) = (inputs.mT @ inputs).double(), inputs.shape
    diagonal = moments.diagonal(dim1=1, dim2=2)
    diagonal += DAMPING * diagonal.mean(1, keepdim=True) + FEW_ROWS_DAMPING * width / rows * diagonal + 1e-12
    return torch.cholesky_inverse(torch.linalg.cholesky(moments))


def _rounded(weight: Tensor, inverse: Tensor, most: int) -> Tensor:
    """One input at a time, whose error the weights of later inputs make up for (Frantar et al., GPTQ, 2022)."""
    factor = torch.linalg.cholesky(inverse, upper=True)
    factor = (factor / factor.diagonal(dim1=1, dim2=2)[..., None]).float()
    columns = weight.mT.contiguous()
    for place in range(columns.shape[1]):
        column = columns[:, place, None]
        whole = column.round().clamp(-most, most)
        columns[:, place + 1 :].baddbmm_(factor[:, place, place + 1 :, None], whole - column)
        column.copy_(whole)
    return columns.mT
