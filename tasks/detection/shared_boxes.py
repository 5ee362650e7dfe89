"""Whether a data set gives one object several labels."""

import numpy as np

from ...datasets.boxes import BoxLabels
from ...datasets.dataset import Examples
from ...inference.overlaps import overlaps

MEASURED_PICTURES, MEASURED_BOXES = 5000, 500
# Fewer are slips of labelling, or chance.
LEAST_SHARE, LEAST_BOXES = 0.05, 3


def overlapping_classes(examples: Examples[BoxLabels], classes: list[str], overlap: float) -> list[str]:
    """Those whose boxes often overlap another class's by more than that IoU."""
    shared, totals = np.zeros((2, len(classes)))
    for picture in examples.sample(MEASURED_PICTURES).labels:
        boxes, labels = picture.boxes[picture.counted], picture.labels[picture.counted]
        own = slice(MEASURED_BOXES)
        clashes = (overlaps(boxes[own, None], boxes) > overlap) & (labels[own, None] != labels)
        np.add.at(shared, labels[own], clashes.any(1))
        np.add.at(totals, labels[own], 1)
    return [classes[label] for label in np.flatnonzero(shared >= np.maximum(LEAST_BOXES, LEAST_SHARE * totals))]
