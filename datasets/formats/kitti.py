"""KITTI: a text file a picture, with a row of a class and 14 numbers for each object."""

import math
from collections.abc import Iterator
from pathlib import Path

from ...files import read_text
from ...messages import UserError
from ..boxes import ANY_CLASS, Annotation, LabelledBox
from ..dataset import Reading
from ..index import Folder
from ..names import class_name
from ..notes import Notes
from ..tables import number_in
from .annotations import one_file_a_picture, own_picture
from .text_rows import first_rows, rows_of

NUMBERS = 14


def read(folder: Folder) -> Iterator[Reading]:
    firsts = {} if folder.file else folder.once(first_rows, folder)
    homes = [home for home, rows in firsts.items() if any(map(is_row, rows))]
    found = {}
    for path in folder.files(".txt") if homes else ():
        if path.parent in homes and (
            folder.matches(path.stem, path) or any(is_row(row) for _, row in rows_of(read_text(path)))
        ):
            split = folder.split_of_folder(str(path.parent))
            found[path] = Annotation(own_picture(path, "", folder), path.stem, _boxes(path), split)
    return one_file_a_picture("KITTI", found, folder, Notes(folder.root))


def is_row(fields: list[str]) -> bool:
    """The camera's matrices, in the same download, start with a name and a colon."""
    named = len(fields) > NUMBERS and math.isinf(number_in(fields[0])) and not fields[0].endswith(":")
    return named and all(math.isfinite(number_in(field)) for field in fields[-NUMBERS:])


def _boxes(path: Path) -> list[LabelledBox]:
    boxes = []
    for line, fields in rows_of(read_text(path)):
        if not is_row(fields):
            raise UserError(f"{path}, line {line}, is not a class and {NUMBERS} numbers, as KITTI's rows are.")
        start = next(place for place, field in enumerate(fields) if math.isfinite(number_in(field)))
        name = class_name(" ".join(fields[:start]))
        corners = tuple(map(number_in, fields[start + 3 : start + 7]))
        boxes.append(LabelledBox(ANY_CLASS if name.lower() == "dontcare" else name, corners))
    return boxes
