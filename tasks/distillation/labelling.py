"""A detector's boxes as labels: in a COCO file that people can correct, and as a data set."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets.detection.records import Picture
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


def as_picture(path: Path, number: int, boxes: Boxes, class_ids: dict[str, int]) -> Picture:
    never, areas = np.zeros(len(boxes.labels), bool), (boxes.corners[:, 2:] - boxes.corners[:, :2]).prod(1)
    return Picture(
        path, number, size_of(path), boxes.corners, boxes.labels.astype(np.int64), never, never, areas, class_ids
    )


def as_coco(labels: dict[Path, Boxes], class_ids: dict[str, int], root: Path, teacher: str) -> bytes:
    ids = list(class_ids.values())
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (path, boxes) in enumerate(labels.items(), start=1):
        width, height = size_of(path)
        images.append(
            {"id": number, "file_name": Path(os.path.relpath(path, root)).as_posix(), "width": width, "height": height}
        )
        for (left, top, right, bottom), score, label in zip(*(part.tolist() for part in boxes), strict=True):
            box = [left, top, round(right - left, 2), round(bottom - top, 2)]
            row = {"id": len(annotations) + 1, "image_id": number, "category_id": ids[label], "bbox": box}
            annotations.append(row | {"area": round(box[2] * box[3], 2), "iscrowd": 0, "score": round(score, 4)})
    categories = [{"id": id, "name": name} for name, id in class_ids.items()]
    content = {"images": images, "annotations": annotations, "categories": categories}
    return json.dumps({"info": {"description": f"Model-labelled by {teacher}"}} | content).encode()
