"""The constant guess: the same boxes for every picture, wherever the training objects usually are."""

from collections.abc import Sequence

import numpy as np

from ...datasets.boxes import BoxLabels
from ...inference.overlaps import Boxes, overlaps, suppress

SAMPLED_BOXES = 1500


def constant_guess(training: Sequence[BoxLabels], pictures: Sequence[BoxLabels]) -> list[Boxes]:
    training = training[:: 1 + len(training) // (SAMPLED_BOXES + 1)]
    shares = np.concatenate([(picture.boxes / np.tile(picture.size, 2))[picture.counted] for picture in training])
    classes = np.concatenate([picture.labels[picture.counted] for picture in training])
    every = 1 + len(shares) // SAMPLED_BOXES
    boxes, labels = shares[::every], classes[::every]
    scores = np.zeros((len(boxes), labels.max(initial=0) + 1))
    alike = (overlaps(boxes[:, None], boxes) >= 0.5) & (labels[:, None] == labels)
    scores[np.arange(len(boxes)), labels] = alike.sum(1) / max(len(boxes), 1)
    guess = suppress(boxes, scores, 0, 0.5).where(slice(100))
    return [guess._replace(corners=guess.corners * np.tile(picture.size, 2)) for picture in pictures]
