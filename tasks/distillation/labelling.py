"""A teacher's boxes: asked for once, and kept in the run folder as answers and as labels that people can correct."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ...datasets.dataset import DataSet, joined
from ...datasets.provenance import made_by
from ...datasets.saving import as_coco
from ...engine.model_file import load_tensors, save_tensors
from ...engine.run_folder import TEACHER_ANSWERS, TEACHER_LABELS
from ...files import write_atomically
from ...inference.answering import answered
from ...inference.overlaps import LOWEST_THRESHOLD, Boxes
from ...messages import counted, say
from ...teachers.teacher import Teacher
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
    return found


def write_labels(job: Job, dataset: DataSet[Any], answers: dict[str, Boxes], scores: dict[str, np.ndarray]) -> None:
    if not job.path(TEACHER_LABELS).exists():  # it may have been corrected since
        examples, made = joined(dataset.splits.values()), made_by(job.options.teacher)
        own = [scores[file] for file in examples.files]
        content = as_coco(examples, dataset.class_ids, dataset.root, scores=own, description=made)
        write_atomically(job.path(TEACHER_LABELS), content)
    names = {file: file.removeprefix(f"{dataset.root}{os.sep}") for file in answers}
    stored = {names[file]: list(map(torch.from_numpy, boxes)) for file, boxes in answers.items()}
    save_tensors(job.path(TEACHER_ANSWERS), ANSWERS_KIND, {"boxes": stored})
    say(f"The teacher's labels: {job.path(TEACHER_LABELS)}")
