"""COCO's box mAP, by faster-coco-eval. Never imports torch."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from ...datasets.detection.coco_file import read_annotations, read_results
from ...messages import UserError, some_of

NUMBERS = ("AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl")


class TrueBox(NamedTuple):
    picture: int
    label: int
    xywh: Sequence[float]
    area: float
    crowd: bool = False
    difficult: bool = False


class FoundBox(NamedTuple):
    picture: int
    label: int
    xywh: Sequence[float]
    score: float


def coco_map(truth: Iterable[TrueBox], found: Iterable[FoundBox], pictures: int, classes: list[str]) -> dict[str, Any]:
    """The 12 numbers and each class's AP. Pictures and labels count from 0."""
    # Ids count from 1 here, because the reference reads a match to id 0 as a miss. An area of -1 lies outside
    # every size range, which makes a box count neither for nor against.
    true_rows = [_row(box) | {"area": -1 if box.difficult else box.area, "iscrowd": int(box.crowd)} for box in truth]
    found_rows = [_row(box) | {"area": box.xywh[2] * box.xywh[3], "iscrowd": 0, "score": box.score} for box in found]
    indexes = (_index(rows, pictures, len(classes)) for rows in (true_rows, found_rows))
    evaluation = COCOeval_faster(*indexes, "bbox", print_function=lambda *_: None)
    evaluation.evaluate()
    evaluation.accumulate()
    # (IoU, recall, class, size, most detections) and (IoU, class, size, most detections)
    precision, recall = evaluation.eval["precision"][..., -1], evaluation.eval["recall"]
    parts = [
        precision[..., 0],
        precision[0, ..., 0],
        precision[5, ..., 0],
        *(precision[..., size] for size in (1, 2, 3)),
    ]
    parts += [*(recall[:, :, 0, most] for most in (0, 1, 2)), *(recall[:, :, size, -1] for size in (1, 2, 3))]
    counts = np.bincount(
        [row["category_id"] - 1 for row in true_rows if row["area"] >= 0 and not row["iscrowd"]], minlength=len(classes)
    )
    per_class = {
        name: {"AP": _mean(precision[:, :, label, 0]), "AP50": _mean(precision[0, :, label, 0]), "boxes": int(count)}
        for label, (name, count) in enumerate(zip(classes, counts, strict=True))
    }
    return dict(zip(NUMBERS, map(_mean, parts), strict=True)) | {"per_class": per_class}


def score_results_file(results_path: Path, annotations_path: Path) -> dict[str, Any]:
    annotations, results = read_annotations(annotations_path), read_results(results_path)
    # In order of id, as the reference takes them: it decides between equal scores.
    image_ids = sorted({image.id for image in annotations.images}, key=lambda id: (isinstance(id, str), id))
    pictures = {str(image_id): index for index, image_id in enumerate(image_ids)}
    names = {category.id: str(category.name) for category in annotations.categories}
    labels = {class_id: label for label, class_id in enumerate(names)}
    for what, unknown in (
        ("picture", {str(result.image_id) for result in results} - pictures.keys()),
        ("category", {result.category_id for result in results} - labels.keys()),
    ):
        if unknown:
            raise UserError(
                f"{results_path} has {what} ids that {annotations_path} lacks: {some_of(sorted(unknown))}. "
                "Results must carry the data set's own ids."
            )
    truth = [
        TrueBox(
            pictures[str(box.image_id)],
            labels[box.category_id],
            box.bbox,
            box.bbox[2] * box.bbox[3] if box.area is None else box.area,
            bool(box.iscrowd),
        )
        for box in annotations.annotations or ()
        if str(box.image_id) in pictures and box.category_id in labels
    ]
    found = [FoundBox(pictures[str(box.image_id)], labels[box.category_id], box.bbox, box.score) for box in results]
    repeated = {name for name in names.values() if list(names.values()).count(name) > 1}
    classes = [f"{name} ({class_id})" if name in repeated else name for class_id, name in names.items()]
    return coco_map(truth, found, len(pictures), classes) | {"pictures": len(pictures)}


def _row(box: TrueBox | FoundBox) -> dict[str, Any]:
    return {"image_id": box.picture + 1, "category_id": box.label + 1, "bbox": list(box.xywh)}


def _index(rows: list[dict[str, Any]], pictures: int, classes: int) -> COCO:
    for number, row in enumerate(rows, start=1):
        row["id"] = number
    images, categories = ([{"id": number + 1} for number in range(count)] for count in (pictures, classes))
    return COCO({"images": images, "categories": categories, "annotations": rows}, print_function=lambda *_: None)


def _mean(values: np.ndarray) -> float | None:
    defined = values[values > -1]
    return float(defined.mean()) if defined.size else None
