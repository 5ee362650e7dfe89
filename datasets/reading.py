"""Reads any task's data, or recognises which task it is for."""

from typing import Any

from ..options import DataOptions, FilePath, Options, Task
from .detection.reading import read_detection_set
from .detection.records import DetectionSet
from .labelled.reading import read_labelled_set
from .labelled.records import LabelledSet
from .notes import NoLabels
from .splits import data_path

DataSet = DetectionSet | LabelledSet


def read_data(task: Task | None, data: FilePath, options: Options, **more: Any) -> DataSet:
    if task == "detect":
        return read_detection_set(data, getattr(options, "unlabelled", "auto"))
    return read_labelled(task, data, options, **more)


def read_labelled(task: Task | None, data: FilePath, options: Options, **more: Any) -> LabelledSet:
    """Takes from `options` whichever of DataOptions it has."""
    given = {name: getattr(options, name, default) for name, default in vars(DataOptions()).items()}
    given["face_crop"] &= task == "embed"
    return read_labelled_set(task, data, **given | more)


def recognise(data: FilePath, options: Options, task: Task | None = None) -> DataSet:
    """The first kind of labels that the data has, or only its pictures. Unreadable pictures stop nothing."""
    path = data_path(data)
    # Class folders and EXIF are found in much that is meant for something else, so they come last.
    order: list[Task | None] = ["detect", "embed", "geolocate", "attributes", "classify", None]
    if path.is_dir() and not any(path.glob("*.[ct]sv")):
        order = ["detect", "embed", "attributes", "classify", "geolocate", None]
    for candidate in [task] if task else order:
        try:
            if candidate == "detect":
                return read_detection_set(data, "background", tolerant=True)
            if candidate == "embed" and not task and path.is_file() and "pairs" not in path.name.lower():
                continue
            return read_data(candidate, data, options, unlabelled="skip")
        except NoLabels:
            if task or not candidate:
                raise
    raise AssertionError("reading only the pictures either returns or raises")
