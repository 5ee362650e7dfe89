"""Asks each format for its readings of a folder, and stops where they differ."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..inference.pictures import is_picture
from ..inference.video import SUFFIXES as VIDEOS
from ..messages import UserError, counted, some_of
from .dataset import Format, LabelKind, Reading
from .formats.table_rows import tables_in
from .index import Folder, identity
from .notes import NoLabels
from .split_names import UNSPLIT, UNUSED


def choose_reading(folder: Folder, kind: LabelKind[Any], *, deliberate_only: bool = False) -> Reading:
    found: list[tuple[Format, Reading]] = []
    errors: list[UserError] = []
    for format in _formats(folder, kind):
        if deliberate_only and not format.deliberate:
            continue
        try:
            found += (own := [(format, reading) for reading in format.read(folder)])
        except UserError as error:
            errors.append(error)
            own = []
        if format.final and (own or any(not isinstance(error, NoLabels) for error in errors)):
            break
    found = _serious(found, bool(errors))
    for problem in errors:
        if not isinstance(problem, NoLabels) or not found:
            others = {f"\nTo read {one.format} instead, add --data-format {own.name}": None for own, one in found}
            raise type(problem)(f"{problem}{''.join(others)}") from problem
    if not found:
        raise NoLabels(_nothing_found(folder, kind))
    readings = [reading for _, reading in found]
    best = max(readings, key=lambda reading: len(set(reading.splits) - {UNSPLIT}) if len(found) > 1 else 0)
    if any(not _agrees(best, reading, kind) for _, reading in found if reading is not best):
        choices = "".join(f"\n  {_flag(own, one, found, folder)}\n      {_gist(one, folder)}" for own, one in found)
        ways = f"{len(found)} ways, with different labels or splits"
        raise UserError(f"{folder.given} reads in {ways}. Choose one:{choices}")
    best.companions += [path for other in readings if other is not best for path in other.sources + other.companions]
    return best


def _formats(folder: Folder, kind: LabelKind[Any]) -> list[Format]:
    options = folder.options
    by_columns = options.label_column or options.split_column not in (None, "none")
    wanted = options.data_format or ("table" if by_columns else "folders" if options.innermost else None)
    formats = [format for format in kind.formats if wanted in (None, format.name) or format.name == "pictures"]
    if not formats:
        names = ", ".join(dict.fromkeys(format.name for format in kind.formats))
        raise NoLabels(f"{kind.title.capitalize()} has no format {wanted}. Choose --data-format from {names}.")
    return formats


def _serious(found: list[tuple[Format, Reading]], others_failed: bool) -> list[tuple[Format, Reading]]:
    """Less a reading of folders that only hold the pictures, such as `images`, where label files tell the classes."""
    labelled = [reading for _, reading in found if reading.sources]

    def is_serious(reading: Reading) -> bool:
        if reading.sources or not reading.classes or not (labelled or others_failed):
            return True
        listed = {identity(file) for other in labelled for file in other.examples.files}
        return len({label for file, label in reading.examples if not listed or identity(file) in listed}) > 1

    return [pair for pair in found if is_serious(pair[1])]


def _agrees(best: Reading, other: Reading, kind: LabelKind[Any]) -> bool:
    """The same pictures with the same labels, and no picture in another split. Only `best` may say more of splits."""
    places = {name: place for place, name in enumerate(best.classes)}
    numbers = np.array([places.setdefault(name, len(places)) for name in other.classes], np.int64)
    our_labels = kind.renumbered(best.examples.labels, np.arange(len(best.classes)), len(places))
    their_labels = kind.renumbered(other.examples.labels, numbers, len(places))
    ours: dict[str, list[tuple[str, Any]]] = defaultdict(list)
    for file, split, label in zip(best.examples.files, best.splits, our_labels, strict=True):
        ours[identity(file)].append((split, label))
    undivided = {UNSPLIT} if (other.splits == "val").any() else {UNSPLIT, "train"}
    theirs = list(map(identity, other.examples.files))
    return ours.keys() == set(theirs) and all(
        any((own in (split, UNUSED) or split in undivided) and kind.equal(known, label) for own, known in ours[file])
        for file, split, label in zip(theirs, other.splits, their_labels, strict=True)
    )


def _flag(format: Format, reading: Reading, found: Sequence[tuple[Format, Reading]], folder: Folder) -> str:
    rivals = [other for own, other in found if own.name == format.name and other is not reading]
    if len(reading.sources) == 1 and folder.path == folder.given and reading.sources[0].parent == folder.root:
        return f"--data {shlex.quote(str(reading.sources[0]))}"
    left_out = dict.fromkeys(path for other in rivals for path in other.sources[:3] if path not in reading.sources)
    flags = [f"--ignore {shlex.quote(folder.short(path))}" for path in left_out]
    return " ".join([f"--data-format {format.name}"] * (len(rivals) + 1 < len(found)) + flags)


def _gist(reading: Reading, folder: Folder) -> str:
    files = f" ({some_of(map(folder.short, reading.sources), 3)})" if reading.sources else ""
    classes = f"; {some_of(reading.classes)}" if reading.classes else ""
    notes = "".join(f"\n      {line}" for line in reading.notes.lines(2)[:3])
    return f"{reading.format}{files}: {counted(len(reading.examples), 'picture')}{classes}{notes}"


def _nothing_found(folder: Folder, kind: LabelKind[Any]) -> str:
    columns = "".join(
        f" {folder.short(table.path)} has the columns {some_of(filter(None, table.header), 12) or 'but no header'}."
        for table in tables_in(folder)[:3]
    )
    if folder.options.label_column:
        return f"No table in {folder.given} has the --label-column {', '.join(folder.options.label_column)}.{columns}"
    hint = f"Give {kind.wanted}.{columns}{' --label-column names another.' * bool(columns)}"
    if folder.candidates(*VIDEOS) and (folder.file or not folder.pictures):
        return f"{folder.given} is video, which has no labels. `distill --teacher owl` or `siglip` learns from it."
    if folder.file:
        alone = "is one picture" if is_picture(folder.file) else "holds no labels in a known form"
        return f"{folder.file} {alone}. {hint} Where each picture has a label file, give the folder."
    if archives := folder.files(".zip"):
        hint = f"To read an archive, give it: --data {shlex.quote(str(archives[0]))}"
    files = f" Not read: {some_of(map(folder.short, folder.files()))}." if folder.files() else ""
    pictures = counted(len(folder.pictures), "picture")
    return f"{folder.given} holds {pictures}, and no labels in a known form.{files} {hint}"
