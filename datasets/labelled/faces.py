"""Reads LFW's verification pairs, and knows where the face lies in LFW and in aligned CelebA."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...files import read_text
from ...inference.pictures import PictureError, size_of
from ...messages import UserError
from ..notes import NoLabels
from .locating import locate
from .records import Examples, LabelledSet, examples_of
from .source import DataSource

# By a picture's size: the square that a landmark aligner would roughly cut.
FACE_BOXES = {(250, 250): (59, 52, 191, 184), (178, 218): (28, 54, 150, 176)}
FACE_FOLDERS = re.compile("lfw|celeba", re.IGNORECASE)
FOLDS = 10


def read_pairs(source: DataSource) -> LabelledSet:
    path = source.path if source.path.is_file() else source.named("pairs.txt", "pairs.csv")
    if not path:
        raise NoLabels(f"{source.path} has no pairs.txt, which an embedding is scored on.")
    names: dict[str, int] = {}
    rows: list[tuple[int, int, bool]] = []
    header = None
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        cells = [cell for cell in re.split(r'[\s,;"]+', line) if cell]
        sides = {3: (cells[:2], cells[::2]), 4: (cells[:2], cells[2:])}.get(len(cells), ())
        if sides and all(index.isdecimal() for _, index in sides) and not cells[0].isdecimal():
            first, second = (names.setdefault(f"{name}/{name}_{int(index):04}", len(names)) for name, index in sides)
            rows.append((first, second, len(cells) == 3))
        elif not rows and len(cells) == 2 and all(map(str.isdecimal, cells)):
            header = int(cells[0]), int(cells[1])
        elif cells and rows:
            raise UserError(f"{path} line {number} is neither `name 1 2` nor `name 1 other 2`: {line[:80]}")
    same = np.array([row[2] for row in rows], bool)
    if min(same.sum(), (~same).sum()) < 2:
        raise UserError(f"{path} needs at least two pairs of one person and two of different people.")
    if header and 2 * header[0] * header[1] != len(rows):
        raise UserError(f"{path} has {len(rows):,} pairs, and its first line promises {2 * header[0] * header[1]:,}.")
    # Each kind of pair is cut in order, which gives the official folds.
    count, folds = header[0] if header and header[0] > 1 else FOLDS, np.zeros(len(rows), int)
    for kind in (same, ~same):
        folds[kind] = np.arange(kind.sum()) * count // kind.sum()
    files = locate(np.array(list(names), object), np.full(len(names), "test"), source.pictures or source.root, path)
    pairs = np.column_stack([np.array(rows, int), folds])
    return LabelledSet(source.root, "embed", "LFW pairs", {"test": examples_of(files)}, source.notes, pairs=pairs)


def cropped_to_faces(dataset: LabelledSet) -> LabelledSet:
    """Other pictures are taken to show just the face already."""
    first = next(iter(dataset.splits.values())).files[0]
    try:
        size = size_of(first)
    except PictureError:
        return dataset
    if size not in FACE_BOXES or not FACE_FOLDERS.search(str(Path(first).relative_to(Path(first).anchor).parent)):
        return dataset
    box = np.array(FACE_BOXES[size]) / np.tile(size, 2)
    dataset.notes.add("Sets cut down to the face, unless --no-face-crop", dataset.root.name)
    splits = {
        split: Examples(part.files, part.labels, np.tile(box, (len(part), 1))) for split, part in dataset.splits.items()
    }
    return replace(dataset, splits=splits)
