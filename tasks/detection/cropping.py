"""Cuts proposals out of a feature map with torchvision's RoIAlign."""

from typing import Any

import torch
from torch import Tensor
from torchvision.ops import roi_align

CROP_SIDE = 14


def crop(features: Tensor, pictures: Tensor, boxes: Tensor) -> Tensor:
    """Features (batch, channels, h, w) and `boxes` (n, 4), in cells, of `pictures` (n) -> (n, channels, 14, 14)."""
    return (_CropOnCpu.apply if features.is_cpu and features.requires_grad else _crop)(features, pictures, boxes)


def _crop(features: Tensor, pictures: Tensor, boxes: Tensor) -> Tensor:
    crops = roi_align(features.float(), torch.cat([pictures[:, None], boxes], 1), CROP_SIDE, 1, 1, aligned=True)
    return crops.to(features.dtype, memory_format=torch.channels_last)


class _CropOnCpu(torch.autograd.Function):
    """RoIAlign's own gradient runs on one core and took 40% of a step. It is two matrix products."""

    @staticmethod
    def forward(context: Any, features: Tensor, pictures: Tensor, boxes: Tensor) -> Tensor:
        context.save_for_backward(pictures, boxes)
        context.shape = features.shape
        return _crop(features, pictures, boxes)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        pictures, boxes = context.saved_tensors
        batch, channels, height, width = context.shape
        across = _sampling(boxes[:, 0], boxes[:, 2], width).to(gradient.dtype)
        down = _sampling(boxes[:, 1], boxes[:, 3], height).to(gradient.dtype)
        rows = across.mT[:, None] @ gradient.permute(0, 2, 3, 1)  # (n, 14, width, channels)
        masks = (pictures == picture for picture in range(batch))
        maps = [down[mask].flatten(0, 1).T @ rows[mask].flatten(0, 1).flatten(1) for mask in masks]
        return torch.stack(maps).view(batch, height, width, channels).permute(0, 3, 1, 2), None, None


def _sampling(starts: Tensor, ends: Tensor, cells: int) -> Tensor:
    """The weight (n, 14, cells) that linear interpolation gives each cell at each of a crop's positions."""
    positions = starts[:, None] - 0.5 + (torch.arange(CROP_SIDE) + 0.5) / CROP_SIDE * (ends - starts)[:, None]
    return (1 - (positions.clamp(0, cells - 1)[..., None] - torch.arange(cells)).abs()).clamp(min=0)
