"""An anchor-free detector: a depthwise feature pyramid from stride 8, and one box for each cell."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbone.contract import Backbone
from ...backbone.layers import conv_unit
from ...engine.model import Maps
from ...sizes import Size
from .boxes import anchor_grid, decode, sides
from .head import DetectionHead, by_anchor, predictor, rows_by_class
from .side_bins import BINS, expected_boxes, starting_logits

STRIDES = (8, 16, 32)
CHANNELS = 64
# A cell's box starts this many strides wide.
STARTING_SIZE = 4
# Undoes part of the box coding's scale, so that the predictor's outputs are of the order of 1.
OFFSET_GAIN = 2.5


class Layout(NamedTuple):
    bottom_up: bool
    """A second path carries detail back up the pyramid (Liu et al., PANet, 2018)."""
    kernels: tuple[int, ...]
    tower_depths: tuple[int, ...]
    side_bins: bool
    """Boxes are distributions, not offsets."""


# Model files up to format version 3 have the first.
LAYOUTS = {1: Layout(False, (3, 3, 3), (2, 2, 2), False), 2: Layout(True, (3, 5, 5), (1, 2, 2), True)}


class AnchorFreeOutputs(NamedTuple):
    logits: Tensor
    """(batch, cells, classes): trained to be the box's IoU with an object of that class."""
    boxes: Tensor
    starts: Tensor
    """(cells, 4): the square around each cell that its box is measured from."""
    codes: Tensor
    """What the boxes were decoded from. Only these have a gradient, for a loss needs few of them."""


def separable(kernel: int, stride: int = 1) -> nn.Sequential:
    depthwise = nn.Conv2d(CHANNELS, CHANNELS, kernel, stride, kernel // 2, groups=CHANNELS, bias=False)
    return nn.Sequential(depthwise, conv_unit(CHANNELS, CHANNELS))


def strides_of(starts: Tensor) -> Tensor:
    return sides(starts)[:, :1] / STARTING_SIZE


class AnchorFreeHead(DetectionHead):
    kind = "anchorfree"
    nms_overlap = 0.65

    def __init__(self, backbone: Backbone, class_ids: dict[str, int], layout: int = 1, **rules: Any) -> None:
        super().__init__(class_ids, **rules)
        self.layout, (bottom_up, kernels, depths, self.side_bins) = layout, LAYOUTS[layout]
        self.laterals = nn.ModuleList(conv_unit(backbone.channels[s], CHANNELS, activate=False) for s in STRIDES)
        self.mixers = nn.ModuleList(map(separable, kernels))
        self.risers = nn.ModuleList(separable(kernel, stride=2) for kernel in kernels[1:] * bottom_up)
        towers = zip(kernels, depths, strict=True)
        self.towers = nn.ModuleList(nn.Sequential(*map(separable, [kernel] * depth)) for kernel, depth in towers)
        self.scorers = nn.ModuleList(predictor(CHANNELS, len(class_ids), scores=True) for _ in STRIDES)
        self._code_size = 4 * len(BINS) if self.side_bins else 4
        self.locators = nn.ModuleList(predictor(CHANNELS, self._code_size) for _ in STRIDES)
        for locator in self.locators if self.side_bins else ():
            locator.bias = nn.Parameter(starting_logits())

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"layout": self.layout}

    def forward(self, maps: Maps, size: Size) -> AnchorFreeOutputs:
        levels: list[Tensor] = []
        for stride, lateral, mixer in reversed(list(zip(STRIDES, self.laterals, self.mixers, strict=True))):
            level = lateral(maps[stride])
            levels.insert(0, mixer(level + F.interpolate(levels[0], level.shape[-2:]) if levels else level))
        for finer, riser in enumerate(self.risers):
            risen, level = riser(levels[finer]), levels[finer + 1]
            # Some backbones round an odd side down.
            levels[finer + 1] = level + risen[..., : level.shape[2], : level.shape[3]]
        levels = [tower(level) for tower, level in zip(self.towers, levels, strict=True)]
        logits = [scorer(level) for scorer, level in zip(self.scorers, levels, strict=True)]
        codes = by_anchor([own(level) for own, level in zip(self.locators, levels, strict=True)], self._code_size)
        sizes = (torch.full((1, 2), float(STARTING_SIZE * stride)) for stride in STRIDES)
        starts = torch.cat([anchor_grid(level, size, own) for level, own in zip(levels, sizes, strict=True)])
        boxes = self.decoded(codes.detach(), starts)
        return AnchorFreeOutputs(by_anchor(logits, len(self.class_ids)), boxes, starts, codes)

    def decoded(self, codes: Tensor, starts: Tensor) -> Tensor:
        if self.side_bins:
            return expected_boxes(codes, starts, strides_of(starts))
        return decode(OFFSET_GAIN * codes, starts)

    def infer(self, maps: Maps, size: Size) -> tuple[Tensor, Tensor]:
        logits, boxes, *_ = self(maps, size)
        return boxes[:, :, None], logits.sigmoid()

    def class_rows(self) -> list[Tensor]:
        return rows_by_class(self.scorers, len(self.class_ids))
