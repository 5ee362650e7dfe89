"""Which of a name-reading detector's boxes to believe. Its scores depend on the wording, so the data must tell."""

from collections.abc import Iterable

import numpy as np

from ..inference.description import HeadDescription
from ..inference.overlaps import LOWEST_THRESHOLD, Boxes, overlaps

# A box is sure from this share of its class's usual score, and doubtful from this share of that.
SURE_SHARE, DOUBTFUL_SHARE = 0.45, 0.5
# A picture shows a class if its best box has this share of the mean of the few best pictures'.
SHOWN_SHARE, BEST_PICTURES = 1 / 3, 3
SAME_BOX, INSIDE = 0.8, 0.8
LEAST_PICTURES = 10


def class_thresholds(answers: Iterable[Boxes], head: HeadDescription) -> np.ndarray:
    """A class's usual score is the median of the best box in the pictures that show it."""
    classes, best = len(head.classes), []
    for boxes in answers:
        best.append(np.zeros(classes))
        np.maximum.at(best[-1], boxes.labels, boxes.scores)
    if len(best) < LEAST_PICTURES:
        return np.full(classes, head.threshold)
    ranked = np.sort(np.transpose(best))
    usual = [np.median(own[own >= SHOWN_SHARE * own[-BEST_PICTURES:].mean()]) for own in ranked]
    return (SURE_SHARE * np.array(usual)).clip(min=LOWEST_THRESHOLD).round(3)


def sure_and_doubtful(boxes: Boxes, thresholds: np.ndarray) -> tuple[Boxes, Boxes]:
    """An object keeps one box. A part of it, or a group around it, is doubtful at best."""
    boxes = boxes.where(boxes.scores >= DOUBTFUL_SHARE * thresholds[boxes.labels])
    corners, merits = boxes.corners, boxes.scores / thresholds[boxes.labels]
    areas = (corners[:, 2:] - corners[:, :2]).prod(1)
    fit = overlaps(corners[:, None], corners)
    shared = fit * (areas[:, None] + areas) / (1 + fit)
    nested = (shared > INSIDE * np.minimum(areas[:, None], areas)) & (boxes.labels[:, None] == boxes.labels)
    sure, doubtful = np.zeros((2, len(merits)), bool)
    for row in np.argsort(-merits, kind="stable"):
        if not (fit[row, sure] > SAME_BOX).any():
            apart = not nested[row, sure].any()
            sure[row] = apart and merits[row] >= 1
            doubtful[row] = apart != (merits[row] >= 1)
    return boxes.where(sure), boxes.where(doubtful)
