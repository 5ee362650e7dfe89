"""A detector's boxes as labels: in a COCO file that people can correct, and as a data set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...datasets.boxes import BoxLabels
from ...inference.network import Network
from ...inference.pictures import size_of
from ...inference.results import Boxes
from ...messages import counted, say
from ..answers import answered


def label_pictures(network: Network, head: str, paths: Sequence[Path], chosen: np.ndarray) -> dict[Path, Boxes]:
    """Each readable picture's boxes of the chosen classes, numbered in their order. Faint ones are included."""
    say(f"The teacher is labelling {counted(len(paths), 'picture')}. That comes on top of --minutes.")
    numbers = np.full(len(network.description.heads[head].classes), -1)
    numbers[chosen] = np.arange(len(chosen))
    found = {}
    for index, boxes in answered(network, head, paths):
        boxes = boxes._replace(labels=numbers[boxes.labels])
        kept = (boxes.labels >= 0) & (boxes.corners[:, 2:] - boxes.corners[:, :2] >= 1).all(1)
        boxes = boxes.where(kept & ((kept.cumsum() <= 100) | (boxes.scores >= 0.05)))
        found[paths[index]] = boxes._replace(corners=boxes.corners.round(2))
        if 10 * (index + 1) // len(paths) > 10 * index // len(paths) and len(paths) >= 50:
            say(f"{(index + 1) / len(paths):4.0%}  labelled")
    return found


def as_labels(path: Path, number: int, boxes: Boxes, class_ids: dict[str, int]) -> BoxLabels:
    never, areas = np.zeros(len(boxes.labels), bool), (boxes.corners[:, 2:] - boxes.corners[:, :2]).prod(1)
    labels = boxes.labels.astype(np.int64)
    return BoxLabels(number, size_of(path), boxes.corners, labels, never, never, areas, tuple(class_ids.values()))
