"""The constant guess: the same boxes for every picture, wherever the training objects usually are."""

from collections.abc import Sequence

import numpy as np
import torch
from torchvision.ops import batched_nms

from ...datasets.detection.records import Picture
from ...inference.results import Boxes
from .boxes import iou

SAMPLED_BOXES = 1500


def constant_guess(training: Sequence[Picture], pictures: Sequence[Picture]) -> list[Boxes]:
    shares = np.concatenate([(picture.boxes / np.tile(picture.size, 2))[picture.counted] for picture in training])
    classes = np.concatenate([picture.labels[picture.counted] for picture in training])
    every = 1 + len(shares) // SAMPLED_BOXES
    boxes, labels = torch.from_numpy(shares[::every]).float(), torch.from_numpy(classes[::every])
    popularity = ((iou(boxes[:, None], boxes) >= 0.5) & (labels[:, None] == labels)).float().mean(1)
    kept = batched_nms(boxes, popularity, labels, 0.5)[:100]
    corners, scores = boxes[kept].double().numpy(), popularity[kept].numpy()
    return [Boxes(corners * np.tile(picture.size, 2), scores, labels[kept].numpy()) for picture in pictures]
