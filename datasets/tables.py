"""Reads a table that names pictures, as spreadsheets and scripts save it."""

import contextlib
import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..files import read_text
from ..inference.pictures import is_picture
from ..messages import UserError, some_of

# In the order in which they win where several divide the rows evenly.
SEPARATORS = "\t;|, "
FILE_COLUMNS = (
    *("file", "filename", "filepath", "path", "image", "imagepath", "imagename", "imagefile", "imagefilename"),
    *("img", "imgpath", "imgname", "picture", "photo", "sourcefile", "imageid", "imgid", "photoid", "id"),
)
NO_VALUE = re.compile(r"|na|n/a|nan|null|\?|-|#(n/a|nv|ref!|value!|div/0!|name\?|num!|null!)", re.IGNORECASE)
LINES_SEARCHED, MAX_COLUMNS = 200, 10_000


@dataclass(frozen=True)
class Table:
    path: Path
    text: str
    separator: str
    start: int
    """How many rows come before the data."""
    header: list[str]
    """Blank where a column has no name."""
    file_column: int
    sample: np.ndarray
    """The first rows, which tell what a table is for without reading all of it."""

    @cached_property
    def cells(self) -> np.ndarray:
        """Strings (rows, columns)."""
        cells = np.fromiter(itertools.chain.from_iterable(row for _, row in self._data()), object)
        if not len(cells):
            raise UserError(f"{self.path} has no rows below its header.")
        return cells.reshape(-1, len(self.header))

    def _data(self) -> Iterator[tuple[int, list[str]]]:
        header, width = self.header, len(self.header)
        for line, row in itertools.islice(_rows(self.text, self.separator, self.path), self.start, None):
            if len(row) != width:
                if any(row[width:]):
                    raise UserError(
                        f"{self.path}, line {line}, has {len(row)} cells under {width} columns: {some_of(row, 6)}. "
                        "Put a cell that holds the separator in quotation marks."
                    )
                row = (row + [""] * width)[:width]
            if row != header:  # tables that were joined repeat it
                yield line, row

    def refuse(self, odd: np.ndarray, column: int, remedy: str) -> None:
        """Stops at the rows of a mask, if there are any."""
        if odd.any():
            rows = itertools.compress(self._data(), odd)
            cells = (f"{row[column]!r} in line {line} ({row[self.file_column] or 'no picture'})" for line, row in rows)
            raise UserError(f"The column {self.title(column)} of {self.path} holds {some_of(cells, 3)}. {remedy}")

    def title(self, column: int) -> str:
        return self.header[column] or f"#{column + 1}"

    def column(self, names: Iterable[str]) -> int | None:
        """The column with the first of these names, whatever its case and punctuation."""
        keys = [key(title) if index != self.file_column else None for index, title in enumerate(self.header)]
        name = next((name for name in names if name in keys), None)
        if name and keys.count(name) > 1:
            raise UserError(f"{self.path} has two columns called {name}. Rename one.")
        return keys.index(name) if name else None

    def chosen(self, name: str) -> int | None:
        """The column that a flag gives by its name, or by its number from 1."""
        if name in self.header:
            return self.header.index(name)
        is_number = name.isdecimal() and 0 < int(name) <= len(self.header)
        return int(name) - 1 if is_number else self.column([key(name) or "?"])

    def numbers(self, column: int) -> np.ndarray:
        cells = self.cells[:, column]
        try:
            return cells.astype(np.float64)
        except ValueError:
            return np.fromiter(map(number_in, cells.tolist()), np.float64)


def key(title: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", title.lower())


def number_in(cell: str) -> float:
    """NaN for a blank, and infinity for what is no number."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").rstrip("°"))
    except ValueError:
        return math.nan if NO_VALUE.fullmatch(cell) or cell.lower() == "none" else math.inf


def as_cell(text: str) -> str:
    """An apostrophe keeps text from being a formula to a spreadsheet, and from being a blank or a number to us."""
    return f"'{text}" if _needs_mark(text) else text


def from_cell(cell: str) -> str:
    """The text that a label's cell stands for. `2.0` is `2`, and `#N/A` is nothing."""
    if cell[:1] == "'" and _needs_mark(cell[1:]):
        return cell[1:]
    if re.fullmatch(r"-?\d+[.,]0+([eE]\+?0+)?", cell):
        return str(int(number_in(cell)))
    return "" if NO_VALUE.fullmatch(cell) else cell


def _needs_mark(text: str) -> bool:
    return bool(text) and (text[0] in "=+-@" or from_cell(text) != text)


def read_table(path: Path) -> Table | None:
    """None if no column names pictures."""
    text = read_text(path)
    lines = text[: 1 << 20].split("\n", LINES_SEARCHED)[:LINES_SEARCHED]
    for separator in separators_of(lines):
        rows = [row for _, row in _rows("\n".join(lines), separator, path)]
        if layout := _named_layout(rows, separator) or _pictured_layout(rows):
            start, header, file_column = layout
            if len(header) > MAX_COLUMNS:
                raise UserError(f"{path} has more columns than the limit of {MAX_COLUMNS:,}.")
            sample = [(row + [""] * len(header))[: len(header)] for row in rows[start:] if row != header]
            first_rows = np.array(sample, object).reshape(-1, len(header))
            return Table(path, text, separator, start, header, file_column, first_rows)
    return None


def separators_of(lines: list[str]) -> list[str]:
    """The likeliest first. A few lines are sniffed at a time, since a title or a short row would mislead."""
    sniffer, found = csv.Sniffer(), []
    sniffer.preferred = list(SEPARATORS)
    lines = [re.sub(r'"[^"]*"|["\']', "x", line[:1000].strip(" ")) for line in lines if line.strip()][:30]
    for size, start in itertools.product((3, 1), range(len(lines))):
        with contextlib.suppress(csv.Error):
            found.append(sniffer.sniff("\n".join(lines[start : start + size]), SEPARATORS).delimiter)
    return sorted(dict.fromkeys(found), key=" ".__eq__)


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, each with the number of its line."""
    lines: Iterable[str] = io.StringIO(text)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    unclosed = "{}, line {}, opens a quotation mark that swallows the rows below it. Close or remove it."
    try:
        for cells in reader:
            line += 1
            if any(row := list(map(str.strip, cells))):
                if reader.line_num > line and _holds_rows(row, separator):
                    raise UserError(unclosed.format(path, line))
                yield line, row
            line = reader.line_num
    except csv.Error:  # a cell of over 128 kB
        raise UserError(unclosed.format(path, line + 1)) from None


def _holds_rows(row: list[str], separator: str) -> bool:
    """Whether a cell of several lines is no note, but the table's next rows."""
    later = [line.split(separator) for cell in row for line in cell.splitlines()[1:]]
    pictured = any(len(cells) > 1 and any(map(is_picture, cells)) for cells in later)
    return pictured or (bool(later) and all(len(cells) >= len(row) > 1 for cells in later if any(cells)))


def _named_layout(rows: list[list[str]], separator: str) -> tuple[int, list[str], int] | None:
    """The number of rows before the data, the header and the file's column, where that has a usual name."""
    # A title such as "Photo labels" splits at its spaces, and is no header.
    for number, (row, following) in enumerate(itertools.pairwise([*rows, []] if separator != " " else [])):
        if any(map(is_picture, row)):
            return None
        keys = [key(cell) for cell in row]
        if (named := [keys.index(name) for name in FILE_COLUMNS if name in keys]) and sum(map(bool, row)) > 1:
            pictured = [index for index, cell in enumerate(following[: len(row)]) if is_picture(cell)]
            return number + 1, row, ([index for index in named if index in pictured] + pictured + named)[0]
    return None


def _pictured_layout(rows: list[list[str]]) -> tuple[int, list[str], int] | None:
    """The same, from the first row that names a picture."""
    for number, row in enumerate(rows):
        if len(row) > 1 and any(map(is_picture, row)):
            before = rows[number - 1] if number else []
            before = ["file", *before] if len(before) == len(row) - 1 > 1 and is_picture(row[0]) else before  # CelebA
            is_header = len(before) >= len(row) and sum(map(bool, before)) > 1
            header = before if is_header else [""] * max(map(len, rows[number:]))
            return number, header, list(map(is_picture, row)).index(True)
    return None
