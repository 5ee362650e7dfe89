"""Faster-RCNN as the paper configures it (section 4.6): the backbone's last stage runs on each proposal."""

import copy
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import nms

from ...backbone.contract import Backbone
from ...engine.model import Maps
from ...messages import UserError
from ...sizes import Size
from .boxes import anchor_grid, anchor_sizes, clipped, decode, sides, suppress
from .cropping import crop
from .head import DetectionHead, by_anchor, predictor

RPN_CHANNELS = 512
ANCHOR_SHAPES = [(256 * scale, ratio) for scale in (0.25, 0.5, 1, 2) for ratio in (0.5, 1, 2)]
PROPOSAL_NMS_OVERLAP = 0.7
CANDIDATES_PER_PROPOSAL = 7
PROPOSALS_AT_ONCE = 50


class RpnOutputs(NamedTuple):
    logits: Tensor
    """(batch, anchors, 2): background, object."""
    offsets: Tensor
    anchors: Tensor


class FasterRcnnHead(DetectionHead):
    kind = "frcnn"
    last_stride = 16
    proposals: int

    def __init__(self, backbone: Backbone, class_ids: dict[str, int], proposals: int = 300, **rules: Any) -> None:
        super().__init__(class_ids, **rules)
        self.proposals = proposals
        self.propose = propose
        self.rpn = nn.Sequential(nn.Conv2d(backbone.channels[16], RPN_CHANNELS, 3, padding=1), nn.ReLU6(inplace=True))
        self.rpn_scorer = predictor(RPN_CHANNELS, 2 * len(ANCHOR_SHAPES))
        self.rpn_locator = predictor(RPN_CHANNELS, 4 * len(ANCHOR_SHAPES))
        self.last_stage = copy.deepcopy(backbone.stages[-1])
        self.background_scorer = predictor(backbone.channels[32], 1)
        self.scorer = predictor(backbone.channels[32], len(class_ids))
        self.locator = predictor(backbone.channels[32], 4 * len(class_ids))

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"proposals": self.proposals}

    def prepare_export(self, format: str) -> None:
        if format != "onnx":
            raise UserError("Only ONNX runs the NMS and RoIAlign inside Faster-RCNN's network. Use --format onnx.")
        self.propose = onnx_proposals

    def pretrained_parts(self) -> list[nn.Module]:
        return [self.last_stage]

    def forward(self, maps: Maps, size: Size) -> RpnOutputs:
        """The first step."""
        hidden = self.rpn(maps[16])
        anchors = anchor_grid(hidden, size, anchor_sizes(ANCHOR_SHAPES))
        return RpnOutputs(by_anchor([self.rpn_scorer(hidden)], 2), by_anchor([self.rpn_locator(hidden)], 4), anchors)

    def classify(self, maps: Maps, size: Size, pictures: Tensor, proposals: Tensor) -> tuple[Tensor, Tensor]:
        """The second step: proposals (n, 4) in `pictures` (n) -> logits (n, 1 + classes), offsets (n, classes, 4)."""
        rows, columns = maps[16].shape[-2:]
        cells_a_pixel = proposals.new_tensor([columns / size.width, rows / size.height] * 2)
        crops = crop(maps[16], pictures, proposals * cells_a_pixel)
        pooled = self.last_stage(crops).mean((2, 3), keepdim=True)
        logits = torch.cat([self.background_scorer(pooled), self.scorer(pooled)], 1)
        return logits.flatten(1).float(), self.locator(pooled).reshape(len(pooled), -1, 4).float()

    def infer(self, maps: Maps, size: Size) -> tuple[Tensor, Tensor]:
        proposals, real = self.propose(self(maps, size), size, self.proposals)
        pictures = torch.arange(len(proposals), device=proposals.device).repeat_interleave(self.proposals)
        parts = zip(pictures.split(PROPOSALS_AT_ONCE), proposals.flatten(0, 1).split(PROPOSALS_AT_ONCE), strict=True)
        outputs = zip(*(self.classify(maps, size, *part) for part in parts), strict=True)
        logits, offsets = (torch.cat(output).unflatten(0, real.shape) for output in outputs)
        return decode(offsets, proposals[:, :, None]), logits.softmax(2)[..., 1:] * real[..., None]

    def class_rows(self) -> list[Tensor]:
        return [*self.scorer.parameters(), *(rows.unflatten(0, (-1, 4)) for rows in self.locator.parameters())]


def proposal_candidates(count: int) -> int:
    return CANDIDATES_PER_PROPOSAL * max(count, 300)


@torch.no_grad()
def propose(outputs: RpnOutputs, size: Size, count: int) -> tuple[Tensor, Tensor]:
    """Proposals (batch, count, 4), and which of them are real rather than padding."""
    boxes = clipped(decode(outputs.offsets, outputs.anchors), size)
    proposals = boxes.new_zeros(len(boxes), count, 4)
    for padded, candidates, scores in zip(proposals, boxes, outputs.logits.softmax(2), strict=True):
        kept = suppress(candidates[:, None], scores[:, 1:], 0, PROPOSAL_NMS_OVERLAP, proposal_candidates(count), count)[
            0
        ]
        padded[: len(kept)] = kept
    return proposals, proposals[..., 2] > 0


def onnx_proposals(outputs: RpnOutputs, size: Size, count: int) -> tuple[Tensor, Tensor]:
    """`propose` for one picture, with fixed shapes: spare boxes outside it make NMS always return `count`."""
    boxes, scores = clipped(decode(outputs.offsets, outputs.anchors), size)[0], outputs.logits.softmax(2)[0, :, 1]
    scores, best = scores.topk(min(proposal_candidates(count), len(scores)))
    scores = scores.where((sides(boxes[best]) > 0).float().prod(1) > 0, -2)
    spare = -2.0 * torch.arange(1, count + 1)[:, None] + torch.tensor([0, 0, 1, 1])
    boxes, scores = torch.cat([boxes[best], spare]), torch.cat([scores, torch.full((count,), -1.0)])
    kept = nms(boxes, scores, PROPOSAL_NMS_OVERLAP)[torch.arange(count)]
    proposals = boxes[kept].clamp(min=0)[None]
    return proposals, proposals[..., 2] > 0
