"""Which columns of a table hold its boxes, and in which form."""

import math
import re
from typing import Literal, NamedTuple

import numpy as np

from ..tables import Table, number_in

Form = Literal["corners", "sizes", "centres", "cell", "points"]
WIDTHS, HEIGHTS = ("bboxwidth", "boxwidth", "bboxw", "w", "width"), ("bboxheight", "boxheight", "bboxh", "h", "height")
NAMED_FORMS: list[tuple[Form, tuple[tuple[str, ...], ...]]] = [
    ("corners", (("xmin",), ("ymin",), ("xmax",), ("ymax",))),
    ("corners", (("x0",), ("y0",), ("x1",), ("y1",))),
    ("points", (("x1",), ("y1",), ("x2",), ("y2",), ("x3",), ("y3",), ("x4",), ("y4",))),
    (
        "corners",
        (
            ("x1", "left", "xtl", "minx", "bboxx1", "roix1"),
            ("y1", "top", "ytl", "miny", "bboxy1", "roiy1"),
            ("x2", "right", "xbr", "maxx", "bboxx2", "roix2"),
            ("y2", "bottom", "ybr", "maxy", "bboxy2", "roiy2"),
        ),
    ),
    (
        "centres",
        (("xcenter", "centerx", "xcentre", "cx", "xc"), ("ycenter", "centery", "ycentre", "cy", "yc"), WIDTHS, HEIGHTS),
    ),
    (
        "sizes",
        (("bboxx", "boxx", "xmin", "left", "x1", "x"), ("bboxy", "boxy", "ymin", "top", "y1", "y"), WIDTHS, HEIGHTS),
    ),
    ("cell", (("bbox", "box", "boundingbox"),)),
]
# Without a header, by what follows the file: t for text, n for a number, and - for a column that may be blank.
UNNAMED_FORMS: list[tuple[str, Form, list[int], int]] = [
    ("nnnn[tn]-*", "corners", [1, 2, 3, 4], 5),  # Roboflow, RetinaNet
    ("[tn]nn[n-]{2}nn[n-]{0,2}-*", "corners", [2, 3, 6, 7], 1),  # Model Maker
    ("nn[tn]nnnn-*", "corners", [4, 5, 6, 7], 3),  # TensorFlow
    ("tnnnn-*", "corners", [2, 3, 4, 5], 1),
]


class BoxColumns(NamedTuple):
    form: Form
    columns: list[int]
    label: int | None = None
    """Where a table without a header has its class."""


def box_columns(table: Table) -> BoxColumns | None:
    if any(table.header):
        for form, names in NAMED_FORMS:
            if len(columns := [column for own in names if (column := table.column(own)) is not None]) == len(names):
                return BoxColumns(form, columns)
        return None
    start, letters = table.file_column, ""
    for cells in table.sample.T[start + 1 :]:
        numbers = [math.isfinite(number_in(cell)) for cell in cells if cell]
        letters += "-" if not numbers else "n" if 2 * sum(numbers) > len(numbers) else "t"
    for pattern, form, columns, label in UNNAMED_FORMS:
        if re.fullmatch(pattern, letters):
            if columns == [2, 3, 6, 7] and letters.startswith("n" * 8, 1):
                form, columns = "points", list(range(2, 10))
            return BoxColumns(form, [start + column for column in columns], start + label)
    return None


def numbers_in(table: Table, found: BoxColumns) -> np.ndarray:
    """(rows, columns), with a row of NaN for a picture without a box."""
    if found.form == "cell":
        cells = table.cells[:, found.columns[0]]
        parts = [[number_in(part) for part in re.split(r"[\s,;]+", cell.strip("[]() "))] for cell in cells]
        rows = [own if len(own) == 4 else [math.nan if math.isnan(own[0]) else math.inf] * 4 for own in parts]
        numbers = np.array(rows)
        table.refuse(np.isinf(numbers).any(1), found.columns[0], "Write one box a row, as [x, y, width, height].")
        return numbers
    numbers = np.column_stack([table.numbers(column) for column in found.columns])
    needed = numbers[:, [0, 1, 4, 5]] if found.form == "points" else numbers
    for column, own in zip(found.columns, numbers.T, strict=True):
        lacking = np.isnan(own) & ~np.isnan(needed).all(1) & np.isnan(needed).any(1)
        table.refuse(np.isinf(own) | lacking, column, "Write a number, or leave the row's whole box blank.")
    return numbers


def corners_of(numbers: np.ndarray, form: Form) -> np.ndarray:
    first, second = numbers[:, :2], numbers[:, 2:]
    if form == "points":
        points = numbers.reshape(len(numbers), -1, 2)
        return np.hstack([np.fmin.reduce(points, 1), np.fmax.reduce(points, 1)])
    if form == "centres":
        return np.hstack([first - second / 2, first + second / 2])
    return numbers if form == "corners" else np.hstack([first, first + second])
