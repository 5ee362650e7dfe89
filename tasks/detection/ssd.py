"""SSD as the paper configures it (section 4.6): six maps, with 1x1 predictors."""

from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ...backbone.contract import Backbone
from ...backbone.layers import conv_unit
from ...backbone.v1 import scaled
from ...engine.model import Maps
from ...sizes import Size
from .boxes import anchor_grid, anchor_sizes, decode
from .head import DetectionHead, by_anchor, predictor, rows_by_class

EXTRA_CHANNELS = (512, 256, 256, 128)
LEAST_CHANNELS = 16
SCALES = (0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1.0)
# Scale and aspect ratio of each map's anchors.
ANCHOR_SHAPES = [[(0.1, 1.0), (SCALES[0], 2.0), (SCALES[0], 1 / 2)]] + [
    [*((scale, ratio) for ratio in (1, 2, 1 / 2, 3, 1 / 3)), ((scale * following) ** 0.5, 1.0)]
    for scale, following in pairwise(SCALES[1:])
]


class SsdOutputs(NamedTuple):
    logits: Tensor
    """(batch, anchors, 1 + classes); the first is background."""
    offsets: Tensor
    anchors: Tensor


class SsdHead(DetectionHead):
    kind = "ssd"

    def __init__(self, backbone: Backbone, class_ids: dict[str, int], **rules: Any) -> None:
        super().__init__(class_ids, **rules)
        channels = [backbone.channels[16], backbone.channels[32]]
        self.extras = nn.ModuleList()
        for full_width in EXTRA_CHANNELS:
            middle, outputs = (scaled(full_width // part, backbone.spec.width, LEAST_CHANNELS) for part in (2, 1))
            self.extras.append(nn.Sequential(conv_unit(channels[-1], middle), conv_unit(middle, outputs, 3, 2)))
            channels.append(outputs)
        self.scorers, self.locators = nn.ModuleList(), nn.ModuleList()
        for inputs, shapes in zip(channels, ANCHOR_SHAPES, strict=True):
            self.scorers.append(predictor(inputs, len(shapes) * (1 + len(class_ids)), scores=True))
            self.locators.append(predictor(inputs, len(shapes) * 4))

    def forward(self, maps: Maps, size: Size) -> SsdOutputs:
        levels = [maps[16], maps[32]]
        for extra in self.extras:
            last = levels[-1]
            # oneDNN's bfloat16 weight gradient is wrong for a strided convolution on a 1x1 map.
            with torch.autocast("cpu", enabled=torch.is_autocast_enabled("cpu") and min(last.shape[-2:]) > 1):
                levels.append(extra(last.float()))
        logits = [scorer(level) for scorer, level in zip(self.scorers, levels, strict=True)]
        offsets = [locator(level) for locator, level in zip(self.locators, levels, strict=True)]
        sizes = (size.side * anchor_sizes(shapes) for shapes in ANCHOR_SHAPES)
        anchors = [anchor_grid(level, size, own) for level, own in zip(levels, sizes, strict=True)]
        return SsdOutputs(by_anchor(logits, 1 + len(self.class_ids)), by_anchor(offsets, 4), torch.cat(anchors))

    def infer(self, maps: Maps, size: Size) -> tuple[Tensor, Tensor]:
        logits, offsets, anchors = self(maps, size)
        return decode(offsets, anchors)[:, :, None], logits[..., 1:].sigmoid()

    def class_rows(self) -> list[Tensor]:
        return [rows[1:] for rows in rows_by_class(self.scorers, 1 + len(self.class_ids))]
