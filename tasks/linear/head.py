"""One linear layer on pooled maps."""

import math
from typing import Any, ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbone.classifier import build_top
from ...backbone.contract import Backbone
from ...engine.model import Head, Maps
from ...inference.description import HeadDescription
from ...sizes import Size

# The length of a standardised feature vector. With it, one learning rate and one penalty suit every backbone.
FEATURE_NORM = 16


class Layout(NamedTuple):
    """What the linear layer reads."""

    top: bool
    """The architecture's own layers between its last map and its classifier."""
    grids: dict[int, int]
    """For a stride, the side of the grid that its map is averaged to. Above 1, positions can be told apart."""

    def within(self, size: Size) -> "Layout":
        grids = {stride: min(side, math.ceil(min(size) / stride)) for stride, side in self.grids.items()}
        return Layout(self.top, grids)


PUBLISHED = Layout(top=True, grids={})


class LinearHead(Head):
    softmax: ClassVar[bool] = False
    """Its outputs are alternatives. Otherwise each stands alone, and a loss is their mean."""
    top: nn.Module | None
    centre: Tensor
    scale: Tensor

    def __init__(self, backbone: Backbone, classes: list[str], top: bool, grids: dict[int, int]) -> None:
        super().__init__()
        self.classes, self.layout = classes, Layout(top, grids)
        self.top, top_features = build_top(backbone) if top else (None, 0)
        grid_sizes = [backbone.channels[stride] * side**2 for stride, side in grids.items()]
        self.group_sizes = [top_features] * top + grid_sizes
        self.register_buffer("centre", torch.zeros(sum(self.group_sizes)))
        self.register_buffer("scale", torch.ones(sum(self.group_sizes)))
        self.linear = nn.Linear(sum(self.group_sizes), len(classes))

    @classmethod
    def giving(cls, outputs: HeadDescription, backbone: Backbone, layout: Layout) -> "LinearHead":
        return cls(backbone, outputs.classes, *layout)

    def settings(self) -> dict[str, Any]:
        return self.layout._asdict() | {"classes": self.classes}

    def description(self) -> HeadDescription:
        return HeadDescription(self.task, self.classes, output=self.output)

    def infer(self, maps: Maps, size: Size) -> tuple[Tensor, ...]:
        return (self(maps).softmax(1) if self.softmax else self(maps),)

    def pretrained_parts(self) -> list[nn.Module]:
        return [self.top] if self.top else []

    def features(self, maps: Maps) -> Tensor:
        """(batch, features), before they are standardised."""
        groups = [self.top(maps[32])] if self.top else []
        groups += [_pooled(maps[stride], side) for stride, side in self.layout.grids.items()]
        return torch.cat(groups, 1) if len(groups) > 1 else groups[0]

    def standard(self, maps: Maps, dropout: float = 0) -> Tensor:
        """What the linear layer reads."""
        standard = (self.features(maps) - self.centre) * self.scale
        return F.dropout(standard, dropout) if dropout else standard

    def forward(self, maps: Maps, dropout: float = 0) -> Tensor:
        """Float32 (batch, outputs)."""
        return self.linear(self.standard(maps, dropout)).float()

    @torch.no_grad()
    def standardise(self, features: Tensor) -> None:
        """Centres the features, and gives each group an equal share of their variance. The outputs do not change."""
        share = FEATURE_NORM**2 / len(self.group_sizes)
        variances = [group.var(0, correction=0).sum().clamp(min=1e-4) for group in features.split(self.group_sizes, 1)]
        scales = (share / torch.stack(variances)).sqrt()
        self._rebase(features.mean(0), scales.repeat_interleave(torch.tensor(self.group_sizes).to(scales.device)))

    @torch.no_grad()
    def _rebase(self, centre: Tensor, scale: Tensor) -> None:
        self.linear.bias.add_(self.linear.weight @ ((centre - self.centre) * self.scale))
        self.linear.weight.mul_(self.scale / scale)
        self.centre.copy_(centre)
        self.scale.copy_(scale)

    @torch.no_grad()
    def take_rows(self, weight: Tensor, bias: Tensor, places: Tensor) -> None:
        """Each output starts from the row at its place, which may cover only the first features, or else from zero."""
        known = places >= 0
        self.linear.weight.zero_()
        self.linear.bias.zero_()
        self.linear.weight[known, : weight.shape[1]] = weight[places[known]]
        self.linear.bias[known] = bias[places[known]]


def _pooled(features: Tensor, side: int) -> Tensor:
    if side == 1:
        return features.mean((2, 3))
    if min(features.shape[-2:]) < side:
        features = F.interpolate(features, [max(side, cells) for cells in features.shape[-2:]])
    # Adaptive pooling cannot be exported where the sides do not divide.
    steps = [cells // side for cells in features.shape[-2:]]
    window = [cells - (side - 1) * step for cells, step in zip(features.shape[-2:], steps, strict=True)]
    return F.avg_pool2d(features, window, steps).permute(0, 2, 3, 1).flatten(1)
