"""Task-aligned assignment (Feng et al., TOOD, 2021), IoU-aware scores and a generalised IoU loss."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from ...datasets.box_batches import Targets
from ...engine.model import Maps
from ...sizes import Size
from .anchorfree import STRIDES, AnchorFreeHead, AnchorFreeOutputs, strides_of
from .boxes import centres, contains, from_centres, iou, sides
from .focal_loss import quality_focal_loss
from .matching import in_ignored_region
from .side_bins import distribution_loss

CELLS_PER_BOX = 10
SCORE_POWER, IOU_POWER = 0.5, 6
BOX_WEIGHT, SIDES_WEIGHT = 1.5, 0.3
# Even the smallest object may use the cells in a square this wide, so none goes without.
LEAST_REACH = 1.5 * STRIDES[0]


class Assignment(NamedTuple):
    """One entry for each cell that answers for an object."""

    pictures: Tensor
    cells: Tensor
    boxes: Tensor
    labels: Tensor
    quality: Tensor
    """The score that the cell should give."""


def anchorfree_loss(head: AnchorFreeHead, maps: Maps, size: Size, targets: Targets) -> dict[str, Tensor]:
    outputs = head(maps, size)
    pictures, cells, boxes, labels, quality = assign(outputs, targets)
    judged = ~in_ignored_region(targets, centres(outputs.starts)[None])
    judged[pictures, cells] = True
    class_loss = quality_focal_loss(outputs.logits, judged, (pictures, cells, labels), quality)
    codes, starts = outputs.codes[pictures, cells], outputs.starts[cells]
    box_losses = BOX_WEIGHT * generalized_box_iou_loss(head.decoded(codes, starts), boxes)
    if head.side_bins:
        box_losses = box_losses + SIDES_WEIGHT * distribution_loss(codes, starts, strides_of(starts), boxes)
    total = quality.sum().clamp(min=len(judged))
    return {"class": class_loss / total, "box": (box_losses * quality).sum() / total}


@torch.no_grad()
def assign(outputs: AnchorFreeOutputs, targets: Targets) -> Assignment:
    """Each object takes the cells inside it whose score and box already fit it best."""
    picture_of, slots = (targets.labels >= 0).nonzero(as_tuple=True)
    boxes, labels = targets.boxes[picture_of, slots], targets.labels[picture_of, slots]
    reach = from_centres(centres(boxes), sides(boxes).clamp(min=LEAST_REACH))
    inside = contains(reach[:, None], centres(outputs.starts))  # (objects, cells)
    # From here on only the pairs of an object and a cell inside it are worked on.
    objects, cells = inside.nonzero(as_tuple=True)
    overlap = iou(outputs.boxes[picture_of[objects], cells], boxes[objects])
    score = outputs.logits[picture_of[objects], cells, labels[objects]].sigmoid()
    alignment = (score**SCORE_POWER * overlap**IOU_POWER).clamp(min=1e-30)
    table = alignment.new_zeros(inside.shape).index_put_((objects, cells), alignment)
    kept = alignment >= table.topk(min(CELLS_PER_BOX, table.shape[1])).values[objects, -1]
    # A cell that several objects want goes to the one it overlaps most.
    places = picture_of[objects] * table.shape[1] + cells
    kept &= overlap >= _largest(overlap * kept, places, outputs.logits[..., 0].numel())
    objects, cells, overlap, alignment = objects[kept], cells[kept], overlap[kept], alignment[kept]
    quality = alignment / _largest(alignment, objects, len(boxes)) * _largest(overlap, objects, len(boxes))
    return Assignment(picture_of[objects], cells, boxes[objects], labels[objects], quality)


def _largest(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """For each value, the largest in its group."""
    return values.new_zeros(count).scatter_reduce_(0, groups, values, "amax")[groups]
