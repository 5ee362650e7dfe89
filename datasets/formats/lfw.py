"""LFW's verification pairs."""

import re
from collections.abc import Iterator

import numpy as np

from ...files import read_text
from ...inference.pictures import is_picture
from ...messages import UserError
from ..dataset import Reading, examples_of
from ..index import Folder
from ..notes import Notes

FOLDS = 10


def read(folder: Folder) -> Iterator[Reading]:
    path = folder.file or folder.named("pairs.txt", "pairs.csv")
    if not path or path.suffix.lower() not in (".txt", ".csv", ".tsv"):
        return
    names: dict[str, int] = {}
    rows: list[tuple[int, int, bool]] = []
    header = None
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        cells = [cell for cell in re.split(r'[\s,;|"]+', line) if cell]
        sides = {3: (cells[:2], cells[::2]), 4: (cells[:2], cells[2:])}.get(len(cells), ())
        if (
            sides
            and all(index.isdecimal() for _, index in sides)
            and not (cells[0].isdecimal() or is_picture(cells[0]))
        ):
            first, second = (names.setdefault(f"{name}/{name}_{int(index):04}", len(names)) for name, index in sides)
            rows.append((first, second, len(cells) == 3))
        elif not rows and len(cells) == 2 and all(map(str.isdecimal, cells)):
            header = int(cells[0]), int(cells[1])
        elif cells and rows:
            raise UserError(f"{path} line {number} is neither `name 1 2` nor `name 1 other 2`: {line[:80]}")
    if not rows and "pairs" not in path.name.lower():
        return
    same = np.array([row[2] for row in rows], bool)
    if min(same.sum(), (~same).sum()) < 2:
        raise UserError(f"{path} needs at least two pairs of one person and two of different people.")
    if header and 2 * header[0] * header[1] != len(rows):
        raise UserError(f"{path} has {len(rows):,} pairs, and its first line promises {2 * header[0] * header[1]:,}.")
    # Each kind of pair is cut in order, which gives the official folds.
    count, folds = header[0] if header and header[0] > 1 else FOLDS, np.zeros(len(rows), int)
    for kind in (same, ~same):
        folds[kind] = np.arange(kind.sum()) * count // kind.sum()
    splits = np.full(len(names), "test", object)
    files, any_found = folder.locate(list(names), path, splits)
    if not any_found:
        raise UserError(f"No picture of {path} is in {folder.picture_root}. Give their folder with --pictures.")
    pairs = np.column_stack([np.array(rows, int), folds])
    yield Reading("LFW pairs", [path], examples_of(files), splits, Notes(folder.root), pairs=pairs)
