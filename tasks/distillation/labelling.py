"""A teacher's boxes: asked for once, and kept in the run folder as answers and as labels that people can correct."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...datasets.boxes import BoxLabels
from ...datasets.dataset import DataSet, joined
from ...datasets.saving import as_coco
from ...engine.model_file import load_tensors, save_tensors
from ...engine.run_folder import TEACHER_ANSWERS, TEACHER_LABELS
from ...files import write_atomically
from ...inference.overlaps import LOWEST_THRESHOLD, Boxes
from ...inference.pictures import size_of
from ...messages import counted, say
from ...teachers.teacher import Teacher
from ..task import answered
from ..trainer import Job

ANSWERS_KIND = "mobilenets teacher answers"


def teacher_boxes(teacher: Teacher, job: Job, files: Sequence[str]) -> dict[str, Boxes]:
    """Each readable picture's boxes, faint ones included."""
    if job.options.resume and job.path(TEACHER_ANSWERS).exists():
        stored = load_tensors(job.path(TEACHER_ANSWERS), ANSWERS_KIND)["boxes"]
        return {str(job.dataset.root / name): Boxes(*map(torch.Tensor.numpy, parts)) for name, parts in stored.items()}
    say(f"The teacher is labelling {counted(len(files), 'picture')}. That comes on top of --minutes.")
    found = {}
    for index, boxes in answered(teacher.network, teacher.name, files):
        kept = (boxes.corners[:, 2:] - boxes.corners[:, :2] >= 1).all(1)
        boxes = boxes.where(kept & ((kept.cumsum() <= 100) | (boxes.scores >= LOWEST_THRESHOLD)))
        found[files[index]] = boxes._replace(corners=boxes.corners.round(2))
        if 10 * (index + 1) // len(files) > 10 * index // len(files) and len(files) >= 50:
            say(f"{(index + 1) / len(files):4.0%}  labelled")
    return found


def as_labels(file: str, number: int, boxes: Boxes, class_ids: dict[str, int]) -> BoxLabels:
    never, areas = np.zeros(len(boxes.labels), bool), (boxes.corners[:, 2:] - boxes.corners[:, :2]).prod(1)
    labels = boxes.labels.astype(np.int64)
    return BoxLabels(number, size_of(file), boxes.corners, labels, never, never, areas, tuple(class_ids.values()))


def write_labels(job: Job, dataset: DataSet[Any], answers: dict[str, Boxes], labels: dict[str, Boxes]) -> None:
    if not job.path(TEACHER_LABELS).exists():  # it may have been corrected since
        examples, made = joined(dataset.splits.values()), f"Model-labelled by {Path(str(job.options.teacher)).name}"
        scores = [labels[file].scores for file in examples.files]
        content = as_coco(examples, dataset.class_ids, dataset.root, scores=scores, description=made)
        write_atomically(job.path(TEACHER_LABELS), content)
    names = {file: file.removeprefix(str(dataset.root)).lstrip("/\\") for file in answers}
    stored = {names[file]: list(map(torch.from_numpy, boxes)) for file, boxes in answers.items()}
    save_tensors(job.path(TEACHER_ANSWERS), ANSWERS_KIND, {"boxes": stored})
    say(f"The teacher's labels: {job.path(TEACHER_LABELS)}")
