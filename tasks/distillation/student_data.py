"""A student's data: pictures, and labels where there happen to be some."""

from typing import Any

from ...datasets.dataset import DataSet
from ...datasets.labels.none import UNLABELLED
from ...datasets.likeness import unseen
from ...datasets.notes import NoLabels
from ...teachers.teacher import Teacher
from ..goals import Reader
from ..task import Task


def read_pictures(reader: Reader, face_crop: bool | None = None) -> DataSet[Any]:
    return reader.labels(UNLABELLED, face_crop=face_crop, crop_to_box=False)


def read_truth(teacher: Teacher, task: Task, reader: Reader) -> DataSet[Any] | None:
    """The data's own labels, if they are of the teacher's classes. They give the splits and the scores."""
    try:
        unlabelled = "background" if reader.options.unlabelled == "background" else "skip"
        truth = reader.labels(task.labels, face_crop=None, unlabelled=unlabelled)
    except NoLabels:
        return None
    return reader.divided(truth) if task.fits(teacher.head, truth) else None


def unlabelled_rest(truth: DataSet[Any], reader: Reader) -> list[str]:
    """In a half-labelled folder, the rest is what the teacher is for."""
    if reader.options.unlabelled == "skip":
        return []
    listed = {file for part in truth.splits.values() for file in part.files}
    pictures = read_pictures(reader).splits.get("train")
    rest = [file for file in (pictures.files if pictures else ()) if file not in listed]
    return unseen(rest, [file for split, part in truth.splits.items() if split != "train" for file in part.files])
