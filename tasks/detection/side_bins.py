"""A box as a distribution over distances for each side (Li et al., Generalized Focal Loss, 2020)."""

import torch
from torch import Tensor

from .boxes import centres

# Distances from a cell's middle, in strides. Uneven steps let few bins serve small and large boxes.
BINS = (0, 0.5, 1, 1.5, 2, 3, 4, 5.5, 7.5, 10, 14, 22)


def starting_logits() -> Tensor:
    """(4 * bins): a box starts about four strides wide."""
    return (-0.3 * torch.tensor(BINS)).repeat(4)


def expected_boxes(logits: Tensor, cells: Tensor, strides: Tensor) -> Tensor:
    """`logits` (..., n, 4 * bins), `cells` (n, 4) and `strides` (n, 1) -> corners (..., n, 4)."""
    with torch.autocast(logits.device.type, enabled=False):
        distances = logits.unflatten(-1, (4, len(BINS))).softmax(-1) @ logits.new_tensor(BINS)[:, None]
    return centres(cells).repeat(1, 2) + distances.flatten(-2) * (strides * strides.new_tensor([-1, -1, 1, 1]))


def distribution_loss(logits: Tensor, cells: Tensor, strides: Tensor, boxes: Tensor) -> Tensor:
    """For each box, the sides' mean cross-entropy against the two bins around the true distance."""
    bins, middles = logits.new_tensor(BINS), centres(cells)
    distances = (torch.cat([middles - boxes[:, :2], boxes[:, 2:] - middles], 1) / strides).clamp(0, BINS[-1])[..., None]
    above = (distances >= bins[:-1]).sum(2, keepdim=True)
    share = (distances - bins[above - 1]) / (bins[above] - bins[above - 1])
    logs = logits.unflatten(1, (4, len(BINS))).log_softmax(2)
    return -torch.lerp(logs.gather(2, above - 1), logs.gather(2, above), share).mean((1, 2))
