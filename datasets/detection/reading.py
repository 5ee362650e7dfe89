"""Recognises a detection data set's format, reads it, checks it and settles its splits."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from ...inference.pictures import PictureError, read_header
from ...messages import UserError, some_of
from ...options import FilePath, Unlabelled
from ..cache import check_unreadable
from ..memory import many_objects
from ..names import note_lookalikes
from ..notes import NoLabels, Notes
from ..splits import BY_CONTENT, UNSPLIT, data_path, settle_splits
from .coco import find_coco_files, read_coco
from .folder import Folder
from .records import AnnotatedSet, DetectionSet, Picture
from .repair import Repairer
from .voc import read_voc
from .yolo import find_yolo_settings, read_yolo


@many_objects()
def read_detection_set(data: FilePath, unlabelled: Unlabelled = "auto", *, tolerant: bool = False) -> DetectionSet:
    """`data` is the set's folder, or its one COCO or YAML file. `tolerant` skips any number of unreadable pictures."""
    path = data_path(data)
    if path.is_file() and path.suffix.lower() not in (".json", ".yaml", ".yml"):
        raise NoLabels(f"--data {path} is a file. Give the data set's folder, or its COCO .json or its data.yaml.")
    notes = Notes()
    folder = Folder(path if path.is_dir() else _root_of(path))
    annotated = _read_any_format(folder, path, notes)
    _settle_unlabelled(annotated, unlabelled, folder, notes)
    note_lookalikes(annotated.class_ids, notes)
    splits, made = _settled(_checked_pictures(annotated, folder.root, notes, tolerant), folder.root, notes)
    return DetectionSet(folder.root, annotated.format, annotated.class_ids, splits, notes, BY_CONTENT if made else None)


def _root_of(file: Path) -> Path:
    return file.parent.parent if file.parent.name.lower() == "annotations" else file.parent


def _read_any_format(folder: Folder, named: Path, notes: Notes) -> AnnotatedSet:
    if named.is_dir():
        if coco_files := find_coco_files(folder):
            return read_coco(folder, coco_files, notes)
        settings = find_yolo_settings(folder)
        annotated = (None if settings else read_voc(folder, notes)) or read_yolo(folder, settings, notes)
    elif named.suffix.lower() == ".json":
        return read_coco(folder, [named], notes)
    else:
        annotated = read_yolo(folder, [named], notes)
    if annotated is None:
        raise NoLabels(
            f"{named} holds {len(folder.pictures):,} pictures, and no labels in a known form: COCO (.json), "
            "Pascal VOC (an .xml a picture) or YOLO (a .txt a picture)."
        )
    return annotated


def _settle_unlabelled(annotated: AnnotatedSet, choice: Unlabelled, folder: Folder, notes: Notes) -> None:
    for split, annotations in annotated.splits.items():
        bare = [folder.short(annotation.path) for annotation in annotations if annotation.boxes is None]
        # Test splits are often handed out without their labels.
        skip = choice == "skip" or (split == "test" and len(bare) == len(annotations))
        if choice == "auto" and not skip and 2 * len(bare) > len(annotations):
            raise UserError(
                f"{len(bare):,} of {len(annotations):,} pictures{'' if split == UNSPLIT else f' in {split}'} have no "
                f"label file ({some_of(bare, 3)}). If they are not labelled yet, add --unlabelled skip. "
                "If they show no objects, add --unlabelled background."
            )
        for place in bare:
            notes.add(f"Pictures without a label file, {'skipped' if skip else 'taken as background'}", place)
        if skip:
            annotations[:] = [annotation for annotation in annotations if annotation.boxes is not None]


def _checked_pictures(annotated: AnnotatedSet, root: Path, notes: Notes, tolerant: bool) -> dict[str, list[Picture]]:
    repairer = Repairer(annotated.format, list(annotated.class_ids), root, notes)
    splits: dict[str, list[Picture]] = defaultdict(list)
    problems = []
    for split, annotations in annotated.splits.items():
        readable, headers = [], []
        for annotation in annotations:
            try:
                headers.append(read_header(annotation.path))
                readable.append(annotation)
            except PictureError as error:
                problems.append(str(error))
                notes.add("Pictures that cannot be read, skipped", error)
        if readable:
            splits[split] = repairer.pictures(
                readable, headers, annotated.split_class_ids.get(split, annotated.class_ids)
            )
    if not (tolerant and splits):
        check_unreadable(problems, sum(map(len, annotated.splits.values())))
    if not splits:
        raise UserError(f"{root} holds no labelled pictures.")
    return splits


def _settled(found: dict[str, list[Picture]], root: Path, notes: Notes) -> tuple[dict[str, list[Picture]], bool]:
    train = list({picture.path: picture for picture in found["train"] + found[UNSPLIT]}.values())
    pictures = train + found["val"] + found["test"]
    named = np.repeat(["train", "val", "test"], [len(train), len(found["val"]), len(found["test"])])
    chosen, made = settle_splits(
        np.array([picture.path for picture in pictures], object), named, root, notes, sampling=False
    )
    return {split: [pictures[index] for index in indices] for split, indices in chosen.items()}, made
