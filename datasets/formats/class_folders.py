"""A folder for each class, inside or around folders for the splits."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..dataset import Reading, examples_of, objects
from ..index import Folder
from ..notes import Notes
from ..split_names import parsed
from .class_names import with_classes
from .unlabelled import without_unlabelled

Parts = tuple[str, ...]


def read(folder: Folder, loose_labels: dict[str, str] = {}) -> Iterator[Reading]:  # noqa: B006
    """`loose_labels` gives classes by file name, for pictures outside the class folders."""
    if folder.file:
        return
    notes, nested = Notes(folder.root), _nested_names(folder)
    names = {own: parts[-1 if folder.options.innermost else 0] if parts else "" for own, parts in nested.items()}
    if not any(names.values()):
        return
    if not folder.options.innermost:
        deeper = (own for own, parts in nested.items() if len(parts) > 1)
        notes.add_each("Folders inside a class, taken as part of it; --innermost makes them the classes", deeper)
    counts = [len(pictures) for pictures in folder.pictures_by_folder.values()]
    written = objects(names.values()).repeat(counts)
    # A folder that is a class names no split, even if it is called `train`.
    splits = objects(
        folder.split_of_folder(str(Path(own).parents[len(parts) - 1]) if parts and parsed(parts[0]).split else own)
        for own, parts in nested.items()
    ).repeat(counts)
    for index in np.flatnonzero(written == "") if loose_labels else ():
        written[index] = loose_labels.get(Path(folder.pictures[index]).stem, "")
    reading = Reading("a folder a class", [], examples_of(folder.pictures), splits, notes)
    reading = without_unlabelled(reading, written == "", "no class folder", folder)
    yield with_classes(reading, written[written != ""].tolist())


def _nested_names(folder: Folder) -> dict[str, Parts]:
    """For each folder of pictures, the names on the way to it that are neither splits nor mere wrappers."""
    paths = {own: folder.parts(own) for own in folder.pictures_by_folder}
    children: dict[Parts, set[str]] = {}
    for parts in paths.values():
        for depth, name in enumerate(parts):
            children.setdefault(parts[:depth], set()).add(name)
    filled = set(paths.values())
    folders = ((*parent, name) for parent, names in children.items() for name in names)
    splits = {parts for parts in folders if _is_split(folder, parts, children, filled)}
    homes = {split[:-1] for split in splits}
    kept = {
        own: tuple(name for depth, name in enumerate(parts, 1) if parts[:depth] not in splits)
        for own, parts in paths.items()
    }
    # Those beside the splits, such as `unlabelled`, are classes only if a split has that class too.
    outside = {own: parts for own, parts in paths.items() if kept[own] == parts}
    beside = {own: name for own, parts in outside.items() for depth, name in enumerate(parts) if parts[:depth] in homes}
    inside = {name for own, parts in kept.items() if own not in beside for name in parts}
    kept |= {own: () for own, name in beside.items() if name not in inside}
    while len({parts[0] for parts in kept.values() if parts}) == 1 and any(len(parts) > 1 for parts in kept.values()):
        kept = {own: parts[1:] for own, parts in kept.items()}
    return kept


def _is_split(folder: Folder, parts: Parts, children: dict[Parts, set[str]], filled: set[Parts]) -> bool:
    """`train` beside `car` is a class. Beside `val`, or above class folders, it is a split."""
    named = folder.split_named_by(folder.picture_root.joinpath(*parts))
    if not named or named.paired:
        return bool(named)
    siblings, own = children[parts[:-1]] - {parts[-1]}, children.get(parts, set())
    flat_siblings = not any((*parts[:-1], name) in children for name in siblings)
    if not siblings:  # the one class in val/ may be called train
        return bool(own) or folder.split_of_folder(str(folder.picture_root.joinpath(*parts))) == named.split
    return parts not in filled and (bool(own & siblings) or (len(own) > 1 and flat_siblings))
