"""Box overlaps and NMS in NumPy, for files that are run without torch."""

import numpy as np

from .results import Boxes


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """IoU of corners on the last axis; other axes broadcast."""
    shared = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    area = shared.clip(min=0).prod(-1)
    areas = sum((boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (first, second))
    return area / np.maximum(areas - area, 1e-12)


def suppress(boxes: np.ndarray, scores: np.ndarray, least_score: float, overlap: float) -> Boxes:
    """NMS by class: boxes (n, 4) or (n, classes, 4), and scores (n, classes)."""
    places, labels = np.nonzero(scores > least_score)
    corners = boxes[places] if boxes.ndim == 2 else boxes[places, labels]
    found = Boxes(corners, scores[places, labels], labels).where(np.argsort(-scores[places, labels], kind="stable"))
    kept = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        waiting = np.flatnonzero(found.labels == label)
        while len(waiting):
            kept[waiting[0]] = True
            waiting = waiting[1:][overlaps(found.corners[waiting[0]], found.corners[waiting[1:]]) <= overlap]
    return found.where(kept)
