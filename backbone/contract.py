"""What every backbone is: a chain of stages with known strides and channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class BackboneSpec:
    """All that is needed to rebuild a backbone. What is not the architecture follows the pretrained weights."""

    name: str
    width: float = 1.0
    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    std: tuple[float, float, float] = (0.5, 0.5, 0.5)
    same_padding: bool = False
    """V1 only: TensorFlow's padding, which puts an odd pixel at the bottom and right."""
    norm_epsilon: float = 1e-5
    """V1 only."""

    def __str__(self) -> str:
        return self.name if self.width == 1 else f"{self.name} at width {self.width:g}"


class Backbone(nn.Module):
    """Stage `i` ends at `strides[i]` with `channels[stride]` channels."""

    gain: Tensor
    offset: Tensor

    def __init__(self, spec: BackboneSpec, stages: Sequence[nn.Module], channels: dict[int, int]) -> None:
        super().__init__()
        self.spec = spec
        self.stages = nn.ModuleList(stages)
        self.channels = channels
        self.strides = tuple(channels)
        mean, std = torch.tensor(spec.mean), torch.tensor(spec.std)
        self.register_buffer("gain", 1 / (255 * std), persistent=False)
        self.register_buffer("offset", -mean / std, persistent=False)

    def forward(self, pixels: Tensor, last_stride: int | None = None) -> dict[int, Tensor]:
        """RGB `pixels` (batch, height, width, 3) from 0 to 255 -> a map (batch, channels, h, w) for each stride."""
        width = pixels.shape[2]
        # Whole rows vectorise; a last axis of three does not.
        rows = torch.addcmul(self.offset.repeat(width), pixels.flatten(2).float(), self.gain.repeat(width))
        features = rows.unflatten(2, (width, 3)).permute(0, 3, 1, 2)  # channels-last in memory
        maps = {}
        for stride, stage in zip(self.strides, self.stages, strict=True):
            maps[stride] = features = stage(features)
            if stride == last_stride:
                break
        return maps
