"""Reads classes: a folder for each, a table, or ImageNet's layout."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...inference.pictures import is_picture
from ..names import class_name, imagenet_names, note_lookalikes
from ..notes import NoLabels
from ..splits import SPLIT_WORDS, UNSPLIT, split_of_folder
from .records import Found, examples_of
from .source import DataSource
from .tables import Table, read_table

LABEL_COLUMNS = (
    *("label", "class", "classname", "labelname", "category", "breed", "species", "labels", "target", "name"),
    *("wnid", "classid", "classindex"),
)
WORDNET_NAME = re.compile(r"(n\d{8})(?:[-_ ](.+))?")


def read_classes(source: DataSource) -> Found:
    if source.path.is_dir() and (solution := source.named("loc_val_solution.csv")):
        return _from_folders(source, _imagenet_labels(solution))
    if tables := source.tables(lambda table: _label_column(table) is not None, "a column called label"):
        try:
            return _from_tables(source, tables)
        except NoLabels:  # a table of something else, such as the classes' ids, may lie beside class folders
            if source.path.is_file() or len(source.folders) < 2 or any(map(is_picture, tables[0].files[:1])):
                raise
    return _from_folders(source, {})


def by_name(
    source: DataSource, format: str, files: Sequence[str] | np.ndarray, written: Sequence[str], splits: np.ndarray
) -> Found:
    """Turns each picture's class, as written, into a number. It may start with a WordNet id: n02085620-Chihuahua."""
    names: dict[str, str] = {}
    wordnet_ids: dict[str, str] = {}
    for text in sorted(set(written)):
        names[text] = name = class_name(text)
        if match := WORDNET_NAME.fullmatch(name):
            name = match[2] or imagenet_names().get(match[1], match[1])
            names[text] = name = name if wordnet_ids.get(name, match[1]) == match[1] else f"{name} ({match[1]})"
            wordnet_ids[name] = match[1]
    classes = sorted(
        set(names.values()), key=lambda name: (wordnet_ids.get(name, ""), name.zfill(12) if name.isdigit() else name)
    )
    note_lookalikes(classes, source.notes)
    numbers = {name: number for number, name in enumerate(classes)}
    labels = np.array([numbers[names[text]] for text in written], np.int64)
    return Found(format, examples_of(files, labels), splits, classes, wordnet_ids)


def _label_column(table: Table) -> int | None:
    others, named = table.other_columns(), table.column(LABEL_COLUMNS)
    lone = others[0] if len(others) == 1 and len(set(table.cells[:, others[0]])) < len(table.cells) else None
    return lone if named is None else named


def _from_tables(source: DataSource, tables: list[Table]) -> Found:
    files, splits = source.rows_of(tables)
    written = np.concatenate([_written_labels(table) for table in tables])
    source.skip_unlabelled(files[(written == "") & (splits != "test")], len(files), "no label")
    files, written, splits = (column[written != ""] for column in (files, written, splits))
    first = dict(zip(files[::-1], written[::-1], strict=True))
    twice = {file for file, label in zip(files, written, strict=True) if first[file] != label}
    source.notes.add_each("Pictures listed with several labels, kept with each", map(source.short, sorted(twice)))
    return by_name(source, "table", files, written.tolist(), splits)


def _written_labels(table: Table) -> np.ndarray:
    labels, ids = table.cells[:, _label_column(table)], table.column(["wnid"])
    if ids is None:
        return labels
    pairs = zip(table.cells[:, ids], labels, strict=True)
    return np.array(
        [f"{id} {name}" if id != name and WORDNET_NAME.fullmatch(id) else name for id, name in pairs], object
    )


def _imagenet_labels(solution: Path) -> dict[str, str]:
    """The official validation pictures lie in one folder, and this file starts each one's row with its class."""
    return {name: boxes.split(" ")[0] for name, boxes in read_table(solution).cells[:, :2]}


def _from_folders(source: DataSource, loose_labels: dict[str, str]) -> Found:
    folders = source.folders
    # Folders that only wrap the rest, such as Images/, are passed through.
    while (
        len({parts[:1] for parts in folders}) == 1
        and any(len(parts) > 1 for parts in folders)
        and not _is_split_level(folders)
    ):
        folders = {parts[1:]: files for parts, files in folders.items()}
    has_splits, own_split = _is_split_level(folders), split_of_folder(source.root)
    files: list[str] = []
    written: list[str] = []
    splits: list[str] = []
    loose: dict[str, list[str]] = defaultdict(list)
    for parts, pictures in folders.items():
        split = source.split_of(parts[:1]) if has_splits else own_split
        if len(parts) > has_splits and not (has_splits and split == UNSPLIT):
            labels = [parts[has_splits]] * len(pictures)
        else:
            listed = [picture for picture in pictures if loose_labels and Path(picture).stem in loose_labels]
            loose[split] += [] if listed else pictures
            pictures, labels = listed, [loose_labels[Path(picture).stem] for picture in listed]
        files += pictures
        written += labels
        splits += [split] * len(labels)
    if not files:
        raise NoLabels(
            f"{source.root} holds {sum(map(len, folders.values())):,} pictures and no classes. "
            "Put each class's pictures in a folder of its name, or give a CSV of file and label."
        )
    # Test splits are often handed out without their labels.
    source.notes.add_each("Test pictures without a class, skipped", map(source.short, loose.pop("test", ())))
    bare = [picture for pictures in loose.values() for picture in pictures]
    source.skip_unlabelled(bare, len(files) + len(bare), "no class folder")
    return by_name(source, "a folder a class", files, written, np.array(splits, object))


def _is_split_level(folders: dict[tuple[str, ...], list[str]]) -> bool:
    """`train` beside `car` is a class. Beside `val`, or alone above other folders, it is a split."""
    named = {parts[0]: SPLIT_WORDS.get(parts[0].lower().rstrip("0123456789")) for parts in folders if parts}
    splits = set(named.values())
    nested = any(len(parts) > 1 and named[parts[0]] for parts in folders)
    return (len(splits - {None}) > 1 and "train" in splits) or (nested and None not in splits)
