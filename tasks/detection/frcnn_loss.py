"""Faster-RCNN's losses: softmax and smooth L1 on sampled anchors, then on sampled proposals."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...datasets.box_batches import Targets
from ...engine.model import Maps
from ...sizes import Size
from .frcnn import FasterRcnnHead, propose
from .matching import Matches, match, offset_loss

TRAINING_PROPOSALS = 300
SAMPLED_ANCHORS, POSITIVE_ANCHORS = 256, 128
SAMPLED_PROPOSALS, POSITIVE_PROPOSALS = 64, 16
BOX_WEIGHT = 2


def frcnn_loss(head: FasterRcnnHead, maps: Maps, size: Size, targets: Targets) -> dict[str, Tensor]:
    outputs = head(maps, size)
    anchors = outputs.anchors.expand_as(outputs.offsets)
    matches = match(targets, outputs.anchors[None], positive_from=0.7, negative_below=0.3, force=True)
    sampled = sample(matches, SAMPLED_ANCHORS, POSITIVE_ANCHORS)
    positive, count = sampled & matches.positive, sampled.sum().clamp(min=1)
    losses = {
        "object": F.cross_entropy(outputs.logits[sampled], positive[sampled].long(), reduction="sum") / count,
        "proposal": BOX_WEIGHT
        * offset_loss(outputs.offsets[positive], matches.boxes[positive], anchors[positive])
        / count,
    }

    # The true boxes join the proposals, so that the second step has positives from the start.
    proposals, real = propose(outputs, size, TRAINING_PROPOSALS)
    proposals, real = torch.cat([proposals, targets.boxes], 1), torch.cat([real, targets.labels >= 0], 1)
    matches = match(targets, proposals, positive_from=0.5, negative_below=0.5, force=False)
    sampled = sample(matches._replace(negative=matches.negative & real), SAMPLED_PROPOSALS, POSITIVE_PROPOSALS)
    if not sampled.any():
        return losses
    proposals, positive, labels = proposals[sampled], matches.positive[sampled], matches.labels[sampled]
    logits, offsets = head.classify(maps, size, sampled.nonzero()[:, 0], proposals)
    box_loss = offset_loss(offsets[positive, labels[positive]], matches.boxes[sampled][positive], proposals[positive])
    class_loss = F.cross_entropy(logits, (labels + 1) * positive)
    return losses | {"class": class_loss, "box": BOX_WEIGHT * box_loss / len(logits)}


def sample(matches: Matches, total: int, most_positive: int) -> Tensor:
    """A mask of at most `total` a picture: random positives up to their share, and random negatives for the rest."""
    # Drawn on the CPU, whose generator a checkpoint keeps.
    lots = torch.rand(matches.positive.shape).to(matches.positive.device)

    def first(mask: Tensor, count: Tensor | int) -> Tensor:
        return mask & ((lots - 2.0 * mask).argsort(1).argsort(1) < count)

    positive = first(matches.positive, most_positive)
    return positive | first(matches.negative, total - positive.sum(1, keepdim=True))
