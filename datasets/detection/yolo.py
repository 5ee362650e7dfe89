"""Reads a YOLO data set: its class names, its splits, and which label file is whose."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from ...files import read_text, walk
from ...inference.pictures import is_picture
from ...messages import UserError, some_of
from ..names import class_name
from ..notes import Notes
from ..splits import SPLIT_WORDS
from .folder import Folder
from .records import AnnotatedSet, Annotation
from .yolo_labels import read_labels

NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
MAX_YAML_BYTES = 5_000_000


def find_yolo_settings(folder: Folder) -> list[Path]:
    found = [path for path in folder.with_suffix(".yaml", ".yml") if "names" in _read_settings(path)]
    return [path for path in found if path.stem.lower() == "data"] or found


def read_yolo(folder: Folder, settings_files: list[Path], notes: Notes) -> AnnotatedSet | None:
    """None if no picture has a label file and nothing names the classes."""
    if len(settings_files) > 1:
        raise UserError(f"{some_of(settings_files)} each describe a data set. Give one of them as --data.")
    settings = _read_settings(settings_files[0]) if settings_files else {}
    names = _declared_names(settings, settings_files[0]) if settings else _listed_names(folder)
    paths = _declared_splits(settings, settings_files[0], folder, notes) if settings else {}
    if not paths:
        for picture in folder.pictures:
            paths.setdefault(folder.split_of(picture), []).append(picture)
    label_files = {str(path).lower(): path for path in folder.with_suffix(".txt")}
    splits: dict[str, list[Annotation]] = defaultdict(list)
    for split, pictures in paths.items():
        for picture in pictures:
            label_file = _label_file(picture, label_files)
            boxes = read_labels(label_file, names, keypoints="kpt_shape" in settings) if label_file else None
            splits[split].append(Annotation(picture, picture.stem, boxes))
    annotations = [annotation for split in splits.values() for annotation in split]
    if names is None:
        if all(annotation.boxes is None for annotation in annotations):
            return None
        notes.add("No data.yaml or classes.txt, so classes are called by their numbers", folder.root)
        numbers = {int(box.name) for annotation in annotations for box in annotation.boxes or ()}
        names = {number: str(number) for number in sorted(numbers)}
    stems = {annotation.path.stem.lower() for annotation in annotations}
    for path in label_files.values():
        in_labels = "labels" in Path(folder.short(path).lower()).parts
        if in_labels and path.stem.lower() not in stems and path.name.lower() not in NAME_FILES:
            notes.add("Label files whose picture is missing or in no split", folder.short(path))
    return AnnotatedSet("YOLO", dict(splits), {name: index for index, name in names.items()})


def _read_settings(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_YAML_BYTES // 10**6} MB for a data.yaml.")
    try:
        # The base loader leaves every value as text, so that classes called `no` or `007` keep their names.
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    return {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else {}


def _declared_names(settings: dict[str, Any], path: Path) -> dict[int, str]:
    names: Any = settings.get("names")
    try:
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return dict(sorted((int(index), class_name(name.strip())) for index, name in pairs))
    except (AttributeError, ValueError):
        raise UserError(f"`names` in {path} must be a list of names, or a mapping from numbers to names.") from None


def _listed_names(folder: Folder) -> dict[int, str] | None:
    for path in folder.files:
        if path.name.lower() in NAME_FILES:
            return dict(enumerate(filter(None, map(class_name, read_text(path).splitlines()))))
    return None


def _declared_splits(settings: dict[str, Any], path: Path, folder: Folder, notes: Notes) -> dict[str, list[Path]]:
    splits: dict[str, list[Path]] = {}
    for key, value in settings.items():
        if key not in SPLIT_WORDS or value in ("", "null", "~"):
            continue
        for entry in value if isinstance(value, list) else [value]:
            if not isinstance(entry, str):
                raise UserError(f"`{key}` in {path} must be a path or a list of paths.")
            base = settings.get("path")
            place = _locate(entry, path.parent, base if isinstance(base, str) else "")
            pictures = _pictures_at(place, folder) if place else []
            pictures = pictures or [other for other in folder.pictures if folder.split_of(other) == SPLIT_WORDS[key]]
            if pictures:
                splits[SPLIT_WORDS[key]] = list(dict.fromkeys(splits.get(SPLIT_WORDS[key], []) + pictures))
            else:
                notes.add("Splits whose pictures are missing", f"{key}: {entry} in {folder.short(path)}")
    return splits


def _locate(entry: str, home: Path, base: str = "") -> Path | None:
    """Finds a path that was written on another machine or for another working folder."""
    written = Path(base.replace("\\", "/"), entry.replace("\\", "/"))
    parts = [part for part in written.parts if part not in ("..", written.anchor)]
    endings = [home.joinpath(*parts[start:]) for start in range(len(parts))]
    # The set's own copy comes before whatever the written path reaches, unless only a bare name matches.
    places = [*endings[:-1], home / written, *endings[-1:]]
    return next((Path(os.path.normpath(place)) for place in places if place.exists()), None)


def _pictures_at(place: Path, folder: Folder) -> list[Path]:
    if place.is_dir():
        return [path for path in walk(place) if is_picture(path)]
    lines = filter(None, map(str.strip, read_text(place).splitlines()))
    return [
        _locate(line, place.parent) or next(iter(folder.closest_pictures(line, place)), Path(line)) for line in lines
    ]


def _label_file(picture: Path, known: dict[str, Path]) -> Path | None:
    """In the `labels` folder that mirrors the picture's own, else beside the picture."""
    beside = picture.with_suffix(".txt")
    parts = beside.parts
    mirrored = [
        Path(*parts[:at], "labels", *parts[at + 1 :]) for at, part in enumerate(parts) if part.lower() == "images"
    ]
    for path in [*reversed(mirrored), beside, beside.parent / "labels" / beside.name]:
        if found := known.get(str(path).lower()) or (path if path.is_file() else None):
            return found
    return None
