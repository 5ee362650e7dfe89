"""Recognises a detection data set's format, reads it, checks it and settles its splits."""

import hashlib
import os
from collections import defaultdict
from itertools import compress
from pathlib import Path

from ...inference.pictures import PictureError, read_header
from ...messages import UserError, some_of
from ...options import FilePath, Unlabelled
from ..cache import check_unreadable
from ..notes import Notes
from ..splits import UNSPLIT, also_in, split_by_content
from .coco import find_coco_files, read_coco
from .folder import Folder
from .records import AnnotatedSet, DetectionSet, Picture
from .repair import Repairer
from .voc import read_voc
from .yolo import find_yolo_settings, read_yolo


def read_detection_set(data: FilePath, unlabelled: Unlabelled = "auto", *, tolerant: bool = False) -> DetectionSet:
    """`data` is the set's folder, or its one COCO or YAML file. `tolerant` skips any number of unreadable pictures."""
    path = Path(os.path.normpath(Path(data).absolute()))
    if not path.exists():
        raise UserError(f"--data {data} does not exist.")
    notes = Notes()
    folder = Folder(path if path.is_dir() else _root_of(path))
    annotated = _read_any_format(folder, path, notes)
    _settle_unlabelled(annotated, unlabelled, folder, notes)
    _note_lookalike_classes(annotated, notes)
    splits = _checked_pictures(annotated, folder.root, notes, tolerant)
    splits, by_content = _settle_splits(splits, folder, notes)
    return DetectionSet(folder.root, annotated.format, annotated.class_ids, splits, notes, by_content)


def fingerprint(dataset: DetectionSet, *, by_content: bool) -> str:
    """Changes when a class, a box, a picture or its split does; not when the folder moves.

    Without `by_content`, which reads every file, a picture is known by its name and size.
    """
    digest = hashlib.sha256(repr(dataset.classes).encode())
    for split, pictures in dataset.splits.items():
        for picture in pictures:
            digest.update(os.fsencode(f"{split} {picture.path.name} {picture.path.stat().st_size}"))
            digest.update(picture.path.read_bytes() if by_content else b"")
            for array in (picture.boxes, picture.labels, picture.counted):
                digest.update(array.tobytes())
    return digest.hexdigest()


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
    elif named.suffix.lower() in (".yaml", ".yml"):
        annotated = read_yolo(folder, [named], notes)
    else:
        raise UserError(f"--data {named} is a file. Give the data set's folder, or its COCO .json or its data.yaml.")
    if annotated is None:
        raise UserError(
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


def _note_lookalike_classes(annotated: AnnotatedSet, notes: Notes) -> None:
    spellings = defaultdict(list)
    for name in annotated.class_ids:
        spellings[name.casefold()].append(name)
    for names in spellings.values():
        notes.add("Class names that differ only in letter case, kept apart", " and ".join(names), len(names) > 1)


def _checked_pictures(annotated: AnnotatedSet, root: Path, notes: Notes, tolerant: bool) -> dict[str, list[Picture]]:
    repairer = Repairer(annotated.format, list(annotated.class_ids), root, notes)
    splits: dict[str, list[Picture]] = defaultdict(list)
    problems = []
    for split, annotations in annotated.splits.items():
        class_ids = annotated.split_class_ids.get(split, annotated.class_ids)
        for annotation in annotations:
            try:
                header = read_header(annotation.path)
            except PictureError as error:
                problems.append(str(error))
                notes.add("Pictures that cannot be read, skipped", error)
            else:
                splits[split].append(repairer.picture(annotation, header, class_ids))
    if not (tolerant and splits):
        check_unreadable(problems, sum(map(len, annotated.splits.values())))
    if not splits:
        raise UserError(f"{root} holds no labelled pictures.")
    return splits


def _settle_splits(
    found: dict[str, list[Picture]], folder: Folder, notes: Notes
) -> tuple[dict[str, list[Picture]], bool]:
    """Train, val and test with no picture of one in another, and whether val was chosen by content."""
    train = list({picture.path: picture for picture in found["train"] + found[UNSPLIT]}.values())
    held_out = {"val": found["val"], "test": found["test"]}
    for split, pictures in held_out.items():
        repeated = also_in(_paths(train), _paths(pictures))
        if train and all(repeated):
            notes.add("Splits that repeat all training pictures, not used", split)
            held_out[split] = []
            continue
        for picture in compress(train, repeated):
            notes.add(f"Training pictures that are also in {split}, not trained on", folder.short(picture.path))
        train = [picture for picture, twice in zip(train, repeated, strict=True) if not twice]
    by_content = len(train) > 1 and not held_out["val"]
    if by_content:
        in_train, in_val, stable = split_by_content(_paths(train))
        notes.add(
            "Sets too small or too uniform for a fixed split, which may change as they grow", folder.root, not stable
        )
        for picture in compress(train, ~(in_train | in_val)):
            notes.add("Near-duplicates of training pictures, kept out of val", folder.short(picture.path))
        train, held_out["val"] = list(compress(train, in_train)), list(compress(train, in_val))
    return {split: pictures for split, pictures in ({"train": train} | held_out).items() if pictures}, by_content


def _paths(pictures: list[Picture]) -> list[Path]:
    return [picture.path for picture in pictures]
