"""Reads a table with a row for each picture, as spreadsheets and scripts save it."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...files import read_text
from ...inference.pictures import is_picture
from ...messages import UserError, some_of
from ..splits import SPLIT_WORDS, UNSPLIT

SEPARATORS = ("\t", ";", ",", "|", " ")
FILE_COLUMNS = (
    *("file", "filename", "filepath", "path", "image", "imagepath", "imagename", "imagefile", "img", "imgpath"),
    *("picture", "photo", "sourcefile", "imageid", "imgid", "photoid", "id"),
)
SPLIT_COLUMNS = ("split", "partition", "set", "subset", "dataset")
# CelebA's numbers.
SPLIT_VALUES = SPLIT_WORDS | {"0": "train", "1": "val", "2": "test", "dev": "val", "": UNSPLIT}
LINES_SEARCHED, MAX_COLUMNS = 200, 10_000


class NotATable(UserError):
    """No row names a picture, so the file is about something else."""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    """Blank where a column has no name."""
    cells: np.ndarray
    """Strings (rows, columns)."""
    file_column: int

    @property
    def files(self) -> np.ndarray:
        return self.cells[:, self.file_column]

    def column(self, names: Iterable[str]) -> int | None:
        """The column with the first of these names, whatever its case and punctuation."""
        keys = [key(title) if index != self.file_column else None for index, title in enumerate(self.header)]
        name = next((name for name in names if name in keys), None)
        if name and keys.count(name) > 1:
            raise UserError(f"{self.path} has two columns called {name}. Rename one.")
        return keys.index(name) if name else None

    def other_columns(self) -> list[int]:
        """All but the file, the split, and columns with neither a name nor a value."""
        used = (self.file_column, self.column(SPLIT_COLUMNS))
        return [i for i, title in enumerate(self.header) if i not in used and (title or self.cells[:, i].any())]

    def splits(self, default: str) -> np.ndarray:
        if (column := self.column(SPLIT_COLUMNS)) is None:
            return np.array([default], object).repeat(len(self.cells))
        values = self.cells[:, column].tolist()
        meanings = {value: SPLIT_VALUES.get(value.lower()) for value in set(values)}
        unknown = sorted(value for value, meaning in meanings.items() if not meaning)
        if unknown and key(self.header[column]) != "split":  # such as a `set` that names a collection
            return np.array([default], object).repeat(len(self.cells))
        if unknown:
            raise UserError(f"{self.path} has the splits {some_of(unknown)}. Write train, val or test.")
        return np.array([meanings[value] for value in values], object)


def key(title: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", title.lower())


def number_in(cell: str) -> float:
    """NaN for a blank, and infinity for what is no number."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").rstrip("°"))
    except ValueError:
        return math.nan if cell.lower() in ("", "na", "n/a", "null", "none", "-") else math.inf


def read_table(path: Path) -> Table:
    text = read_text(path)
    try:
        separator, start, header, file_column = _layout(text, path)
        rows = itertools.islice(_rows(text, separator), start, None)
        cells = np.fromiter(itertools.chain.from_iterable(_even(rows, header, path)), object)
    except csv.Error as error:
        raise UserError(
            f"{path} is not a valid table: {error}. Look for a quotation mark that is not closed."
        ) from None
    if not len(cells):
        raise UserError(f"{path} has no rows below its header.")
    return Table(path, header, cells.reshape(-1, len(header)), file_column)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text)
    for row in csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    ):
        if any(row := [cell.strip() for cell in row]):
            yield row


def _layout(text: str, path: Path) -> tuple[str, int, list[str], int]:
    """The separator, the number of rows before the data, the header and the file's column."""
    opening = "\n".join(text[: 1 << 20].split("\n", LINES_SEARCHED)[:LINES_SEARCHED])
    samples = {separator: list(_rows(opening, separator)) for separator in SEPARATORS}
    for separator, rows in samples.items():
        for number, (row, following) in enumerate(itertools.pairwise([*rows, []])):
            keys = [key(cell) for cell in row]
            named = [keys.index(name) for name in FILE_COLUMNS if name in keys]
            # A title such as "Photo labels" splits at its spaces, and is no header.
            if named and sum(map(bool, row)) > 1 and separator != " " and not any(map(is_picture, row)):
                pictured = [index for index, cell in enumerate(following[: len(row)]) if is_picture(cell)]
                best = [index for index in named if index in pictured] + pictured + named
                return separator, number + 1, _limited(row, path), best[0]
    for separator, rows in samples.items():
        for number, row in enumerate(rows):
            if len(row) > 1 and any(map(is_picture, row)):
                before = rows[number - 1] if number else []
                before = (
                    ["file", *before] if len(before) == len(row) - 1 > 1 and is_picture(row[0]) else before
                )  # CelebA
                is_header = len(before) >= len(row) and sum(map(bool, before)) > 1
                header = before if is_header else [""] * len(row)
                return separator, number, _limited(header, path), list(map(is_picture, row)).index(True)
    raise NotATable(f"{path} has no column of pictures. Call it `file`, and give each label a column beside it.")


def _limited(header: list[str], path: Path) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise UserError(f"{path} has more columns than the limit of {MAX_COLUMNS:,}.")
    return header


def _even(rows: Iterator[list[str]], header: list[str], path: Path) -> Iterator[list[str]]:
    width = len(header)
    for row in rows:
        if len(row) != width:
            if any(row[width:]):
                raise UserError(
                    f"{path} has a row with {len(row)} cells under {width} columns: {some_of(row, 6)}. "
                    "Put a cell that holds the separator in quotation marks."
                )
            row = (row + [""] * width)[:width]
        if row != header:  # tables that were joined repeat it
            yield row
