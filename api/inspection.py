"""`inspect`: what a data set holds and what is wrong with it."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets.detection.reading import read_detection_set
from ..inference.pictures import PictureError, read_picture
from ..options import InspectOptions

PLACES_SHOWN = 20


def run_inspection(options: InspectOptions) -> dict[str, Any]:
    dataset = read_detection_set(options.data, "background", tolerant=True)
    paths = [picture.path for pictures in dataset.splits.values() for picture in pictures]
    with ThreadPoolExecutor() as pool:
        damaged = {path: error for path, error in zip(paths, pool.map(_damage, paths), strict=True) if error}
    for error in damaged.values():
        dataset.notes.add("Pictures that cannot be read, skipped", error)
    dataset = dataset.without(set(damaged))
    splits = {}
    for split, pictures in dataset.splits.items():
        counts = dataset.box_counts(split)
        splits[split] = {
            "pictures": len(pictures),
            "boxes": int(counts.sum()),
            "crowd_or_difficult_boxes": sum(int((~picture.counted).sum()) for picture in pictures),
            "pictures_without_boxes": sum(not len(picture.boxes) for picture in pictures),
            "most_boxes_in_a_picture": max(len(picture.boxes) for picture in pictures),
            "median_size": np.median([picture.size for picture in pictures], axis=0).astype(int).tolist(),
            "classes": dict(zip(dataset.classes, counts.tolist(), strict=True)),
        }
    findings = dataset.remarks(PLACES_SHOWN)
    return {
        "task": "detect",
        "format": dataset.format,
        "classes": dataset.classes,
        "splits": splits,
        "findings": findings,
    }


def _damage(path: Path) -> str | None:
    try:
        read_picture(path, at_least=1)
    except PictureError as error:
        return str(error)
    return None
