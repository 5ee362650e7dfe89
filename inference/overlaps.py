"""Box overlaps and NMS in NumPy, for files that are run without torch."""

from typing import Any, NamedTuple

import numpy as np

# No detector reports below this score unless asked to.
LOWEST_THRESHOLD = 0.05
FAINT_CANDIDATES, MOST_CANDIDATES = 2000, 30_000
ROWS_AT_ONCE = 256


class Boxes(NamedTuple):
    """One picture's detections as arrays, best first."""

    corners: np.ndarray
    """(n, 4): left, top, right, bottom in pixels of the upright original."""
    scores: np.ndarray
    labels: np.ndarray

    def where(self, chosen: np.ndarray | slice) -> "Boxes":
        return Boxes(self.corners[chosen], self.scores[chosen], self.labels[chosen])


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """IoU of corners on the last axis; other axes broadcast."""
    # One coordinate at a time: a last axis of two or four does not vectorise.
    (left, top, right, bottom), (x0, y0, x1, y1) = np.moveaxis(first, -1, 0), np.moveaxis(second, -1, 0)
    width = np.maximum(np.minimum(right, x1) - np.maximum(left, x0), 0)
    shared = width * np.maximum(np.minimum(bottom, y1) - np.maximum(top, y0), 0)
    return shared / np.maximum((right - left) * (bottom - top) + (x1 - x0) * (y1 - y0) - shared, 1e-12)


def candidate_count(scores: Any) -> int:
    """How many of a picture's best scores go into NMS. Faint ones only fill up to a fixed number."""
    return min(max(int((scores >= LOWEST_THRESHOLD).sum()), FAINT_CANDIDATES), MOST_CANDIDATES)


def suppress(boxes: np.ndarray, scores: np.ndarray, least_score: float, overlap: float) -> Boxes:
    """NMS by class: boxes (n, 4) or (n, classes, 4), and scores (n, classes)."""
    places, labels = np.divmod(np.flatnonzero(scores > least_score), scores.shape[1])
    found = Boxes(boxes[places] if boxes.ndim == 2 else boxes[places, labels], scores[places, labels], labels)
    found = found.where(np.argsort(-found.scores, kind="stable")[: candidate_count(found.scores)])
    return thinned(found, found.labels, overlap)


def thinned(found: Boxes, groups: np.ndarray, overlap: float) -> Boxes:
    """Less the empty boxes, and those that a better one of their group overlaps."""
    kept = (found.corners[:, 2:] - found.corners[:, :2]).min(1) > 0
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        for start in range(0, len(own), ROWS_AT_ONCE):
            rows, rest = own[start : start + ROWS_AT_ONCE], own[start:]
            covers = np.triu(overlaps(found.corners[rows, None], found.corners[rest]) > overlap, 1)
            for row in np.flatnonzero(covers.any(1)):
                if kept[rows[row]]:
                    kept[rest[covers[row]]] = False
    return found.where(kept)
