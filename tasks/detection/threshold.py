"""Precision and recall at a score threshold, and the threshold that balances them best."""

from collections.abc import Sequence

import numpy as np

from ...datasets.boxes import BoxLabels
from ...inference.overlaps import LOWEST_THRESHOLD, Boxes, overlaps

MATCH_IOU = 0.5
THRESHOLD_WITHOUT_HITS = 0.5


class Outcomes:
    """Every detection's score and whether it is right, best first."""

    def __init__(self, pictures: Sequence[BoxLabels], found: Sequence[Boxes]) -> None:
        rows = np.concatenate([_judge(picture, boxes) for picture, boxes in zip(pictures, found, strict=True)])
        rows = rows[np.argsort(-rows[:, 0], kind="stable")]
        self._scores, self._hits_so_far = rows[:, 0], rows[:, 1].cumsum()
        self._objects = int(sum(picture.counted.sum() for picture in pictures))

    def best_threshold(self) -> float:
        """Halfway between the last detection that the best F1 keeps and the first it drops."""
        count = int((self._scores >= LOWEST_THRESHOLD).sum())
        if not count or not self._hits_so_far[count - 1]:
            return THRESHOLD_WITHOUT_HITS
        last = (self._hits_so_far[:count] / (np.arange(1, count + 1) + self._objects)).argmax()
        following = self._scores[last + 1] if last + 1 < count else LOWEST_THRESHOLD
        return round(float(self._scores[last] + following) / 2, 4)

    def at(self, threshold: float) -> dict[str, float | None]:
        kept = int((self._scores >= threshold).sum())
        hits = float(self._hits_so_far[kept - 1]) if kept else 0.0
        precision, recall = hits / kept if kept else None, hits / self._objects if self._objects else None
        return {"threshold": threshold, "precision": precision, "recall": recall}


def _judge(picture: BoxLabels, found: Boxes) -> np.ndarray:
    """Rows of score and hit, less the detections that fall on a crowd or a difficult box."""
    corners, truth = found.corners[:, None], picture.boxes
    same_class, centres = found.labels[:, None] == picture.labels, (corners[..., :2] + corners[..., 2:]) / 2
    fit = overlaps(corners, truth) * same_class
    in_crowd = ((truth[:, :2] <= centres) & (centres <= truth[:, 2:])).all(2) & same_class & picture.crowd
    excused = (in_crowd | (fit >= MATCH_IOU) & picture.difficult).any(1)
    fit *= picture.counted
    hits = np.zeros(len(fit), bool)
    for row in np.flatnonzero((fit >= MATCH_IOU).any(1)):
        if fit[row, best := fit[row].argmax()] >= MATCH_IOU:
            hits[row], fit[:, best] = True, 0
    return np.column_stack([found.scores, hits])[hits | ~excused]
