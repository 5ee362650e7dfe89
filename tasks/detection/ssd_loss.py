"""SSD's loss: sigmoid class scores with mined negatives, and smooth L1 on the offsets."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...datasets.box_batches import Targets
from ...engine.model import Maps
from ...sizes import Size
from .matching import match, offset_loss
from .ssd import SsdHead

MATCH_IOU = 0.5
NEGATIVES_PER_POSITIVE = 3


def ssd_loss(head: SsdHead, maps: Maps, size: Size, targets: Targets) -> dict[str, Tensor]:
    logits, offsets, anchors = head(maps, size)
    matches = match(targets, anchors[None], positive_from=MATCH_IOU, negative_below=MATCH_IOU, force=True)
    positive = matches.positive
    wanted = torch.zeros_like(logits).scatter_(2, ((matches.labels + 1) * positive)[..., None], 1)
    # The background score is kept for the paper's layout. Nothing reads it, so it must not steer the mining.
    losses = F.binary_cross_entropy_with_logits(logits[..., 1:], wanted[..., 1:], reduction="none").sum(2)
    # A picture without objects still has its hardest negatives mined.
    quota = NEGATIVES_PER_POSITIVE * positive.sum(1, keepdim=True).clamp(min=1)
    hardness_rank = (losses.detach() * matches.negative).argsort(1, descending=True).argsort(1)
    mined = matches.negative & (hardness_rank < quota)
    count = positive.sum().clamp(min=len(logits))
    box_loss = offset_loss(offsets[positive], matches.boxes[positive], anchors.expand_as(offsets)[positive])
    return {"class": (losses * (positive | mined)).sum() / count, "box": box_loss / count}
