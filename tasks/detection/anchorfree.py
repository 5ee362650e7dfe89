"""An anchor-free detector: a depthwise feature pyramid from stride 8, and one box for each cell."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...backbone.contract import Backbone
from ...backbone.layers import conv_unit
from ...engine.model import Maps
from ...sizes import Size
from .boxes import anchor_grid, decode
from .head import DetectionHead, by_anchor, predictor, rows_by_class

STRIDES = (8, 16, 32)
CHANNELS = 64
# A cell's box starts this many strides wide.
STARTING_SIZE = 4
# Undoes part of the box coding's scale, so that the predictor's outputs are of the order of 1.
OFFSET_GAIN = 2.5


class AnchorFreeOutputs(NamedTuple):
    logits: Tensor
    """(batch, cells, classes): trained to be the box's IoU with an object of that class."""
    boxes: Tensor
    starts: Tensor
    """(cells, 4): the square around each cell that its box is measured from."""


def separable() -> nn.Sequential:
    depthwise = nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1, groups=CHANNELS, bias=False)
    return nn.Sequential(depthwise, conv_unit(CHANNELS, CHANNELS))


class AnchorFreeHead(DetectionHead):
    kind = "anchorfree"
    nms_overlap = 0.65

    def __init__(self, backbone: Backbone, class_ids: dict[str, int], **rules: Any) -> None:
        super().__init__(class_ids, **rules)
        self.laterals = nn.ModuleList(conv_unit(backbone.channels[s], CHANNELS, activate=False) for s in STRIDES)
        self.mixers = nn.ModuleList(separable() for _ in STRIDES)
        self.towers = nn.ModuleList(nn.Sequential(separable(), separable()) for _ in STRIDES)
        self.scorers = nn.ModuleList(predictor(CHANNELS, len(class_ids), scores=True) for _ in STRIDES)
        self.locators = nn.ModuleList(predictor(CHANNELS, 4) for _ in STRIDES)

    def forward(self, maps: Maps, size: Size) -> AnchorFreeOutputs:
        levels: list[Tensor] = []
        for stride, lateral, mixer in reversed(list(zip(STRIDES, self.laterals, self.mixers, strict=True))):
            level = lateral(maps[stride])
            levels.insert(0, mixer(level + F.interpolate(levels[0], level.shape[-2:]) if levels else level))
        levels = [tower(level) for tower, level in zip(self.towers, levels, strict=True)]
        logits = [scorer(level) for scorer, level in zip(self.scorers, levels, strict=True)]
        offsets = [locator(level) for locator, level in zip(self.locators, levels, strict=True)]
        sizes = (torch.full((1, 2), float(STARTING_SIZE * stride)) for stride in STRIDES)
        starts = torch.cat([anchor_grid(level, size, own) for level, own in zip(levels, sizes, strict=True)])
        boxes = decode(OFFSET_GAIN * by_anchor(offsets, 4), starts)
        return AnchorFreeOutputs(by_anchor(logits, len(self.class_ids)), boxes, starts)

    def infer(self, maps: Maps, size: Size) -> tuple[Tensor, Tensor]:
        logits, boxes, _ = self(maps, size)
        return boxes[:, :, None], logits.sigmoid()

    def class_rows(self) -> list[Tensor]:
        return rows_by_class(self.scorers, len(self.class_ids))
