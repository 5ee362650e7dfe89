"""Matches anchors or proposals to true boxes by overlap, for SSD and both steps of Faster-RCNN."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...datasets.box_batches import IGNORED, Targets
from .boxes import centres, contains, encode, iou


class Matches(NamedTuple):
    """For each (picture, anchor). An anchor that is neither positive nor negative takes no part in the loss."""

    positive: Tensor
    negative: Tensor
    boxes: Tensor
    labels: Tensor


def in_ignored_region(targets: Targets, points: Tensor) -> Tensor:
    """Points (batch, n, 2) -> (batch, n)."""
    pictures, slots = (targets.labels == IGNORED).nonzero(as_tuple=True)
    inside = contains(targets.boxes[pictures, slots, None], points[pictures] if len(points) > 1 else points)
    hits = torch.zeros(len(targets.labels), points.shape[1], device=points.device)
    return hits.index_add_(0, pictures, inside.float()) > 0


@torch.no_grad()
def match(targets: Targets, anchors: Tensor, *, positive_from: float, negative_below: float, force: bool) -> Matches:
    """`anchors` is (1 or batch, n, 4). With `force`, each true box also takes its best anchor."""
    counted = (targets.labels >= 0)[..., None]
    overlaps = iou(targets.boxes[:, :, None], anchors[:, None]) * counted  # (batch, boxes, anchors)
    if force:
        best, favourite = overlaps.max(2, keepdim=True)
        overlaps.scatter_(2, favourite, best + (best > 0))  # above any real overlap, and in the same order
    overlap, chosen = overlaps.max(1)
    negative = (overlap < negative_below) & ~in_ignored_region(targets, centres(anchors))
    boxes = targets.boxes.gather(1, chosen[..., None].expand(-1, -1, 4))
    return Matches(overlap >= positive_from, negative, boxes, targets.labels.gather(1, chosen))


def offset_loss(offsets: Tensor, boxes: Tensor, anchors: Tensor) -> Tensor:
    """Summed smooth L1 between predicted offsets and those that take `anchors` to `boxes`."""
    return F.smooth_l1_loss(offsets, encode(boxes, anchors), reduction="sum")
