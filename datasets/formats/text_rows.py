"""The rows of the small text files that YOLO and KITTI keep for each picture."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..index import Folder
from ..tables import number_in

FILES_TRIED, BYTES_TRIED = 20, 4000


def rows_of(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and fields, less comments, blank lines and titles."""
    begun = False
    for number, line in enumerate(text.splitlines(), start=1):
        fields = _fields(line.partition("#")[0])
        is_title = not begun and line.lstrip('"')[:1].isalpha() and sum(math.isfinite(number_in(x)) for x in fields) < 3
        if fields and not is_title:
            begun = True
            yield number, fields


def _fields(line: str) -> list[str]:
    fields = [field.strip('",') for field in re.split(r"[\s;|]+", line)]
    if len(fields := list(filter(None, fields))) >= 5:
        return [field.replace(",", ".") for field in fields]  # a comma inside a field is a decimal one
    return [part.strip('"') for field in fields for part in field.split(",") if part]


def first_rows(folder: Folder) -> dict[Path, list[list[str]]]:
    """By folder, the first row of a few text files that are named after a picture. They tell labels from captions."""
    found: dict[Path, list[list[str]]] = defaultdict(list)
    for path in folder.files(".txt"):
        if len(found[path.parent]) < FILES_TRIED and folder.matches(path.stem, path):
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                found[path.parent] += [fields for _, fields in rows_of(file.read(BYTES_TRIED))][:1]
    return found
