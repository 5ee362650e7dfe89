"""COCO's box mAP, by hotcoco. Never imports torch."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from hotcoco import COCO, COCOeval

from ...datasets.formats.coco_file import CocoBox, CocoResult, read_annotations, read_results
from ...messages import UserError, some_of

NUMBERS = ("AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl")
# An area outside every size range.
IGNORED = -1


class Columns(NamedTuple):
    """A row for each box. Pictures and labels count from 0."""

    pictures: np.ndarray
    labels: np.ndarray
    xywh: np.ndarray


def coco_map(
    truth: Columns,
    areas: np.ndarray,
    crowd: np.ndarray,
    found: Columns,
    scores: np.ndarray,
    pictures: int,
    classes: list[str],
) -> dict[str, Any]:
    """The 12 numbers and each class's AP. A true box with an area of IGNORED counts neither for nor against."""
    # Ids count from 1 here, because the reference reads a match to id 0 as a miss.
    images = [{"id": number + 1, "file_name": "", "width": 0, "height": 0} for number in range(pictures)]
    categories = [{"id": number + 1, "name": str(number)} for number in range(len(classes))]
    columns = {"image_ids": truth.pictures + 1, "category_ids": truth.labels + 1, "boxes": truth.xywh}
    known = COCO.from_arrays(images, categories, **columns, area=areas, iscrowd=crowd)
    results = known.load_res(np.column_stack([found.pictures + 1, found.xywh, scores, found.labels + 1]))
    evaluation = COCOeval(known, results, "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    assert evaluation.eval
    # (IoU, recall, class, size, most detections) and (IoU, class, size, most detections)
    precision, recall = np.asarray(evaluation.eval["precision"])[..., -1], np.asarray(evaluation.eval["recall"])
    parts = [precision[..., 0], precision[0, ..., 0], precision[5, ..., 0], *np.moveaxis(precision[..., 1:], -1, 0)]
    parts += [*(recall[:, :, 0, most] for most in (0, 1, 2)), *(recall[:, :, size, -1] for size in (1, 2, 3))]
    counts = np.bincount(truth.labels[(areas != IGNORED) & ~crowd], minlength=len(classes))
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

    def columns(boxes: list[CocoBox] | list[CocoResult]) -> Columns:
        places = np.array([pictures[str(box.image_id)] for box in boxes], int)
        numbers = np.array([labels[box.category_id] for box in boxes], int)
        return Columns(places, numbers, np.array([box.bbox for box in boxes]).reshape(-1, 4))

    boxed = (box for box in annotations.annotations or () if box.bbox)
    truth = [box for box in boxed if str(box.image_id) in pictures and box.category_id in labels]
    known = columns(truth)
    stated = np.array([box.area for box in truth], float)
    areas = np.where(np.isnan(stated), known.xywh[:, 2:].prod(1), stated)
    crowd, scores = np.array([bool(box.iscrowd) for box in truth], bool), np.array([box.score for box in results])
    repeated = {name for name in names.values() if list(names.values()).count(name) > 1}
    classes = [f"{name} ({class_id})" if name in repeated else name for class_id, name in names.items()]
    return coco_map(known, areas, crowd, columns(results), scores, len(pictures), classes) | {"pictures": len(pictures)}


def _mean(values: np.ndarray) -> float | None:
    defined = values[values > -1]
    return float(defined.mean()) if defined.size else None
