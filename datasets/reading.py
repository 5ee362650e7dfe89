"""From `--data` to a data set whose splits are kept apart."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..inference.description import Crop
from ..inference.faces import face_box
from ..messages import UserError
from ..options import DataOptions, FilePath
from .accounting import note_the_unused, origin_of
from .bit_depth import bit_depth_of
from .choosing import choose_reading
from .dataset import REPEATED, DataSet, Label, LabelKind, Reading
from .formats import dogs
from .formats.split_lists import listed_splits
from .index import Folder
from .labels.attributes import ATTRIBUTES
from .labels.boxes import BOXES
from .labels.classes import CLASSES
from .labels.none import UNLABELLED
from .labels.pairs import PAIRS
from .labels.places import PLACES
from .memory import many_objects
from .names import note_lookalikes, renamed_classes
from .notes import NoLabels
from .provenance import is_marked
from .split_names import UNSPLIT
from .splits import kept_apart

FACES_TRIED = 20


@many_objects()
def read_labels(
    data: FilePath, kind: LabelKind[Label], options: DataOptions, *, version_1: bool = False
) -> DataSet[Label]:
    """With the splits that the data names. Pictures of no split are in train."""
    folder = Folder(data, options, version_1=version_1)
    folder = folder.as_frames() if kind is UNLABELLED else folder
    reading = choose_reading(folder, kind)
    if reading.objection:
        raise UserError(reading.objection)
    return _data_set(reading, kind, folder)


@many_objects()
def recognise(data: FilePath, kind: LabelKind[Any] | None, options: DataOptions) -> tuple[DataSet[Any], str | None]:
    """Whatever labels the data has, or only its pictures, and what would stop a run on it."""
    folder = Folder(data, options) if kind else Folder(data, options).as_frames()
    kind, reading = (kind, choose_reading(folder, kind)) if kind else _likeliest(folder)
    return _data_set(reading, kind, folder), reading.objection


def _likeliest(folder: Folder) -> tuple[LabelKind[Any], Reading]:
    """Label files come before class folders and EXIF, and those of the whole set before those of a corner of it."""
    found: list[tuple[LabelKind[Any], Reading]] = []
    kind: LabelKind[Any]
    for kind in (BOXES, PAIRS, PLACES, CLASSES, ATTRIBUTES):
        with suppress(NoLabels):
            found.append((kind, reading := choose_reading(folder, kind, deliberate_only=True)))
            if folder.file or 2 * len(reading.examples) >= len(folder.pictures):
                break
    if found:
        kind, reading = max(found, key=lambda pair: len(pair[1].examples))
        return kind, choose_reading(folder, kind) if kind is CLASSES else reading
    for kind in (CLASSES, PLACES):
        with suppress(NoLabels):
            if len((reading := choose_reading(folder, kind)).classes) != 1:
                return kind, reading
    return UNLABELLED, choose_reading(folder, UNLABELLED)


def _data_set(reading: Reading, kind: LabelKind[Label], folder: Folder) -> DataSet[Label]:
    if not len(reading.examples):
        raise UserError(reading.objection or f"{folder.given} holds no labelled pictures.")
    if not folder.version_1:
        reading = _with_implied_splits(reading, folder)
    crop, crops = _crops(reading, folder)
    reading.examples = replace(reading.examples, crops=crops)
    note_the_unused(reading, folder)
    splits, unused = kept_apart(reading, kind, tests_may_repeat=folder.version_1)
    depth = None if folder.version_1 else bit_depth_of(reading.examples)
    if depth and depth < 16:
        finding = f"Sets whose 16-bit pictures use {depth} bits, so that {2**depth - 1:,} is white"
        reading.notes.add(finding, folder.given.name)
    dataset = DataSet(
        *(folder.root, kind, reading.format, splits, reading.notes, reading.classes, reading.class_ids),
        label_files=reading.sources,
        origin=origin_of(reading, folder),
        unused={REPEATED: unused},
        pairs=reading.pairs,
        bit_depth=16 if folder.version_1 else depth,
        crop=crop,
        model_labelled=kind is not UNLABELLED and is_marked(reading.sources),
    )
    if renamed := renamed_classes(folder.options.rename or [], dataset.classes):
        dataset = replace(dataset.with_classes([renamed.get(name, name) for name in dataset.classes]), renamed=renamed)
    note_lookalikes(dataset.classes, dataset.notes)
    return dataset


def _with_implied_splits(reading: Reading, folder: Folder) -> Reading:
    """Where the labels name no split, lists such as train.txt may, or else the pictures' folders."""
    if not (reading.splits == UNSPLIT).all():
        return reading
    files = reading.examples.files.tolist()
    lists, listed = ([], []) if folder.file else listed_splits(files, folder, reading.notes)
    if not lists:
        return replace(reading, splits=folder.splits_of(files))
    rows = {file: row for row, file in enumerate(files)}
    reading = reading.take(np.array([rows[file] for file, _ in listed]))
    return replace(reading, sources=reading.sources + lists, splits=np.array([split for _, split in listed], object))


def _crops(reading: Reading, folder: Folder) -> tuple[Crop | None, np.ndarray | None]:
    if folder.options.crop_to_box:
        return "box", dogs.box_crops(reading, folder)
    boxes = set(map(face_box, reading.examples.sample(FACES_TRIED).files)) if folder.options.face_crop else {None}
    if len(boxes) > 1 or None in boxes:
        return "none" if folder.options.face_crop is False else None, None
    finding = "Sets framed as LFW or aligned CelebA, cut down to the face unless --no-face-crop"
    reading.notes.add(finding, folder.given.name)
    return "face", np.tile(np.array(boxes.pop()), (len(reading.examples), 1))
