"""Reads one YOLO label file."""

import re
from pathlib import Path

from ...files import read_text
from ...messages import UserError
from .records import LabelledBox

# A box may stick out of its picture, but shares this large are pixels.
LARGEST_SHARE = 2


def read_labels(path: Path, names: dict[int, str] | None, *, keypoints: bool = False) -> list[LabelledBox]:
    """Boxes with corners as shares of the picture's sides. Without `names`, a class is called by its number."""
    boxes: list[LabelledBox] = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        fields = _fields(line.partition("#")[0])
        is_title = not boxes and sum(field.replace(".", "").isdigit() for field in fields) < 3 and line[:1].isalpha()
        if not fields or is_title:
            continue
        try:
            boxes.append(_box([float(field) for field in fields[: 5 if keypoints else None]], names))
        except ValueError as error:
            raise UserError(
                f"{path}, line {number}: {error}. A row is a class number, then centre x, centre y, width and height "
                "from 0 to 1, or a polygon's points."
            ) from None
    return boxes


def _fields(line: str) -> list[str]:
    fields = [field.strip('",') for field in re.split(r"[\s;|]+", line)]
    if len(fields := list(filter(None, fields))) >= 5:
        return [field.replace(",", ".") for field in fields]  # a comma inside a field is a decimal one
    return [part.strip('"') for field in fields for part in field.split(",") if part]


def _box(row: list[float], names: dict[int, str] | None) -> LabelledBox:
    index, *values = row
    if not index.is_integer() or index < 0 or (names is not None and index not in names):
        raise ValueError(f"class {index:g} is not in the list of classes")
    if any(abs(value) > LARGEST_SHARE for value in values):
        raise ValueError("the coordinates look like pixels")
    if len(values) in (4, 5):  # a fifth value is a confidence
        x, y, width, height = values[:4]
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif len(values) >= 6 and len(values) % 2 == 0:
        corners = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        raise ValueError(f"it has {len(row)} numbers")
    return LabelledBox(str(int(index)) if names is None else names[int(index)], corners)
