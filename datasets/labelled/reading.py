"""Reads the labels that a task needs, and settles the splits."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...messages import UserError
from ...options import FilePath, Task, Unlabelled
from ..memory import many_objects
from ..notes import NoLabels
from ..splits import BY_CONTENT, Division, data_path, settle_splits
from .attributes import read_attributes
from .classes import read_classes
from .dogs import cropped_to_boxes, read_dogs
from .faces import cropped_to_faces, read_pairs
from .places import read_places, split_by_place
from .records import Found, LabelledSet, examples_of
from .source import DataSource

BY_PLACE = "No validation split was given, so the photos of some spots are held out as val"


@many_objects()
def read_labelled_set(
    task: Task | None,
    data: FilePath,
    *,
    pictures: FilePath | None = None,
    unlabelled: Unlabelled = "auto",
    crop_to_box: bool = False,
    face_crop: bool = False,
    hold_out: bool = True,
) -> LabelledSet:
    """Without a task, only the pictures are read. `hold_out` makes a validation split where there is none."""
    source = DataSource(data_path(data), data_path(pictures, "--pictures") if pictures else None, unlabelled)
    if task == "embed":
        dataset = read_pairs(source)
    else:
        found = READERS[task](source)
        if not len(found.examples):
            raise UserError(f"{source.path} holds no labelled pictures.")
        dataset = _settled(task, cropped_to_boxes(found, source) if crop_to_box else found, source, hold_out)
    return cropped_to_faces(dataset) if face_crop else dataset


def _read_pictures(source: DataSource) -> Found:
    if source.path.is_file():
        files, splits = source.rows_of(source.tables(lambda _: True, "a column of files"))
        return Found("table", examples_of(files), splits)
    listed = [(file, source.split_of(parts)) for parts, files in source.folders.items() for file in files]
    if not listed:
        raise NoLabels(f"{source.path} holds no pictures.")
    files, splits = np.array(listed, object).T
    return Found("pictures", examples_of(files), splits)


READERS: dict[Task | None, Callable[[DataSource], Found]] = {
    "classify": lambda source: read_dogs(source) or read_classes(source),
    "geolocate": read_places,
    "attributes": read_attributes,
    None: _read_pictures,
}


def _settled(task: Task | None, found: Found, source: DataSource, hold_out: bool) -> LabelledSet:
    def by_place(indices: np.ndarray) -> Division:
        return split_by_place(found.examples.labels[indices])

    root: Path = source.root
    divide = by_place if task == "geolocate" else None
    chosen, made = settle_splits(found.examples.files, found.splits, root, source.notes, divide, hold_out=hold_out)
    splits = {split: found.examples.take(indices) for split, indices in chosen.items()}
    held_out = (BY_PLACE if divide else BY_CONTENT) if made else None
    return LabelledSet(root, task, found.format, splits, source.notes, found.classes, found.wordnet_ids, held_out)
