"""Puts an annotation's boxes upright and inside their picture, and notes each change."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ..inference.pictures import Header
from .boxes import Annotation, BoxLabels
from .notes import Notes

# For each EXIF orientation, where a point (x, y, 1) of the stored picture lands, in shares of the sides.
UPRIGHT_FROM_STORED = {
    5: [[0, 1, 0], [1, 0, 0], [0, 0, 1]],
    6: [[0, -1, 1], [1, 0, 0], [0, 0, 1]],
    7: [[0, -1, 1], [-1, 0, 1], [0, 0, 1]],
    8: [[0, 1, 0], [-1, 0, 1], [0, 0, 1]],
}
ROUNDING_PIXELS = 1


def transformed(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Corners (n, 4) under a matrix that scales, mirrors or turns by right angles."""
    points = boxes.reshape(-1, 2, 2) @ matrix[:2, :2].T + matrix[:2, 2]
    return np.sort(points, axis=1).reshape(-1, 4)


def repaired(
    annotations: Sequence[Annotation], headers: Sequence[Header], class_ids: dict[str, int], notes: Notes
) -> list[BoxLabels]:
    """All boxes are checked as one array, which each picture then has a slice of."""
    labelled = [box for annotation in annotations for box in annotation.boxes or ()]
    counts = np.array([len(annotation.boxes or ()) for annotation in annotations], int)
    owners, starts = np.repeat(np.arange(len(counts)), counts), counts.cumsum() - counts
    boxes = np.fromiter(itertools.chain.from_iterable(box.corners for box in labelled), np.float64).reshape(-1, 4)
    boxes[~np.isfinite(boxes).all(1)] = 0
    swapped = (boxes[:, :2] > boxes[:, 2:]).any(1)
    boxes[swapped] = transformed(boxes[swapped], np.eye(3))
    frames = [_frame(*pair, notes) for pair in zip(annotations, headers, strict=True)]
    for start, count, frame in zip(starts, counts, frames, strict=True):
        if frame is not None:
            boxes[start : start + count] = transformed(boxes[start : start + count], frame)
    limits = np.array([header.size * 2 for header in headers]).reshape(-1, 4)[owners]
    in_shares = np.array([annotation.units == "shares" for annotation in annotations], bool)[owners]
    boxes[in_shares] *= limits[in_shares]
    inside = boxes.clip(0, limits)
    sides = inside[:, 2:] - inside[:, :2]
    kept, clipped = (sides > 0).all(1), (np.abs(inside - boxes) > ROUNDING_PIXELS).any(1)
    twice = [len(annotation.boxes or ()) - len(set(annotation.boxes or ())) for annotation in annotations]
    for finding, guilty in {
        "Boxes with swapped corners, reordered": owners[swapped & kept],
        "Boxes partly outside their picture, clipped": owners[clipped & kept],
        "Boxes with no area inside their picture, dropped": owners[~kept],
        "Boxes under a pixel, which cannot be learnt": owners[kept & (sides.min(1) < 1)],
        "Boxes that are labelled twice, kept": np.repeat(np.arange(len(counts)), np.array(twice, int)),
    }.items():
        notes.add_each(finding, (annotations[owner].file for owner in guilty))
    declared_areas = np.array([box.area or 0 for box in labelled], np.float64)
    numbers = {name: number for number, name in enumerate(class_ids)}
    columns = {
        "boxes": inside[kept],
        "labels": np.array([numbers[box.name] for box in labelled], np.int64)[kept],
        "crowd": np.array([box.crowd for box in labelled], bool)[kept],
        "difficult": np.array([box.difficult for box in labelled], bool)[kept],
        "areas": np.where(declared_areas > 0, declared_areas, sides.prod(1))[kept],
    }
    spans = itertools.starmap(slice, itertools.pairwise(owners[kept].searchsorted(np.arange(len(counts) + 1))))
    numberings = {id(annotation.class_ids): annotation.class_ids or class_ids for annotation in annotations}
    category_ids = {key: tuple(map(own.get, class_ids)) for key, own in numberings.items()}
    return [
        BoxLabels(
            annotation.id,
            header.size,
            **{name: column[span] for name, column in columns.items()},
            category_ids=category_ids[id(annotation.class_ids)],
            to_upright=frame,
        )
        for annotation, header, frame, span in zip(annotations, headers, frames, spans, strict=True)
    ]


def _frame(annotation: Annotation, header: Header, notes: Notes) -> np.ndarray | None:
    """The declared width and height tell which frame the boxes were drawn in."""
    declared, (width, height) = annotation.declared_size, header.size
    if declared is None or declared == header.size or annotation.units == "shares":
        return None

    def fits(size: tuple[int, int]) -> bool:
        same_shape = min(declared) > 0 and math.isclose(declared[0] * size[1], declared[1] * size[0], rel_tol=0.01)
        return declared == size or (annotation.units == "scaled" and same_shape)

    if fits((width, height)):
        turn = np.eye(3)
        notes.add("Pictures resized since they were labelled, boxes scaled to match", annotation.file)
    elif header.orientation in UPRIGHT_FROM_STORED and fits((height, width)):
        turn = np.array(UPRIGHT_FROM_STORED[header.orientation])
        notes.add("Photos labelled before their EXIF rotation, boxes turned upright", annotation.file)
    else:
        notes.add("Labels that declare a wrong picture size, boxes taken as the picture's pixels", annotation.file)
        return None
    return np.diag([width, height, 1]) @ turn @ np.diag([1 / declared[0], 1 / declared[1], 1])
