"""Colour augmentation."""

import numpy as np
import torch
from torch import Tensor

MID_GREY = 114


def some_in_grey(pixels: Tensor, random: np.random.Generator, share: float) -> Tensor:
    """Shape must then do what colour otherwise would. Changes `pixels`, which are float32."""
    for index in np.flatnonzero(random.random(len(pixels)) < share):
        pixels[index] = pixels[index] @ torch.full((3, 3), 1 / 3)
    return pixels


def jitter_colours(pixels: Tensor, random: np.random.Generator, strength: float) -> Tensor:
    """Varies each picture's brightness, contrast and tint. (batch, height, width, 3) uint8 -> float32, 0 to 255."""
    count, _, width, _ = pixels.shape

    def factors(spread: float, channels: int) -> np.ndarray:
        return np.exp(random.uniform(-spread, spread, (count, 1, channels)) * strength)

    light, contrast = factors(0.3, 1) * factors(0.08, 3), factors(0.3, 1)
    # Repeated along a row, so that the arithmetic vectorises.
    parts = light * contrast, light * (1 - contrast) * MID_GREY
    gain, offset = (torch.from_numpy(np.tile(part, width).astype(np.float32)) for part in parts)
    rows = pixels.flatten(2).float()
    return torch.addcmul(offset, rows, gain, out=rows).clamp_(0, 255).view(pixels.shape)
