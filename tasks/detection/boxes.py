"""Box arithmetic that the detectors share. Boxes are corners on the last axis; other axes broadcast."""

import math

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from ...sizes import Size

# The paper's detectors scale centre offsets by 10 and log sizes by 5.
CENTRE_SCALE, SIZE_SCALE = 10.0, 5.0
LARGEST_LOG_GROWTH = math.log(256)


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def from_centres(centre: Tensor, size: Tensor) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def clipped(boxes: Tensor, size: Size) -> Tensor:
    return boxes.clamp(min=0).minimum(boxes.new_tensor(size * 2))


def iou(first: Tensor, second: Tensor) -> Tensor:
    # One coordinate at a time: a last axis of two or four does not vectorise.
    left, top, right, bottom = first.movedim(-1, 0).contiguous()
    other_left, other_top, other_right, other_bottom = second.movedim(-1, 0).contiguous()
    width = (torch.minimum(right, other_right) - torch.maximum(left, other_left)).clamp(min=0)
    shared = width * (torch.minimum(bottom, other_bottom) - torch.maximum(top, other_top)).clamp(min=0)
    areas = (right - left) * (bottom - top) + (other_right - other_left) * (other_bottom - other_top)
    return shared / (areas - shared).clamp(min=1e-9)


def contains(boxes: Tensor, points: Tensor) -> Tensor:
    x, y = points.movedim(-1, 0).contiguous()
    return (boxes[..., 0] <= x) & (x <= boxes[..., 2]) & (boxes[..., 1] <= y) & (y <= boxes[..., 3])


def encode(boxes: Tensor, anchors: Tensor) -> Tensor:
    shift = (centres(boxes) - centres(anchors)) / sides(anchors)
    return torch.cat([CENTRE_SCALE * shift, SIZE_SCALE * (sides(boxes) / sides(anchors)).log()], -1)


def decode(offsets: Tensor, anchors: Tensor) -> Tensor:
    growth = (offsets[..., 2:] / SIZE_SCALE).clamp(max=LARGEST_LOG_GROWTH).exp()
    return from_centres(centres(anchors) + offsets[..., :2] / CENTRE_SCALE * sides(anchors), growth * sides(anchors))


def anchor_grid(feature_map: Tensor, size: Size, sizes: Tensor) -> Tensor:
    """Anchors of `sizes` (count, 2) at the middle of each cell, row by row: (cells * count, 4)."""
    axes = zip(feature_map.shape[-2:], size[::-1], strict=True)
    y, x = ((torch.arange(cells, device=feature_map.device) + 0.5) * (side / cells) for cells, side in axes)
    middles = torch.cartesian_prod(y, x).flip(1)
    return from_centres(middles[:, None], sizes.to(feature_map.device)[None]).flatten(0, 1)


def anchor_sizes(shapes: list[tuple[float, float]]) -> Tensor:
    """Widths and heights for pairs of scale and aspect ratio."""
    return torch.tensor([(scale * ratio**0.5, scale / ratio**0.5) for scale, ratio in shapes])


def suppress(
    boxes: Tensor, scores: Tensor, least_score: float, overlap: float, candidates: int, most: int | None
) -> tuple[Tensor, Tensor, Tensor]:
    """NMS by class for one picture: boxes (n, 1 or classes, 4), scores (n, classes) -> boxes, scores and labels."""
    places, labels = (scores >= least_score).nonzero(as_tuple=True)
    if len(places) > candidates:
        best = scores[places, labels].topk(candidates).indices
        places, labels = places[best], labels[best]
    boxes, scores = boxes[places, labels if boxes.shape[1] > 1 else 0], scores[places, labels]
    real = (sides(boxes) > 0).all(1)
    boxes, scores, labels = boxes[real], scores[real], labels[real]
    kept = batched_nms(boxes, scores, labels, overlap)[:most]
    return boxes[kept], scores[kept], labels[kept]
