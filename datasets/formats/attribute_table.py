"""A table with a column of yes and no for each attribute."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...messages import UserError, some_of
from ..dataset import Reading
from ..index import Folder
from ..names import class_name
from ..tables import NO_VALUE, Table, from_cell, number_in
from .table_rows import Rows, other_columns, rows_in
from .unlabelled import without_unlabelled

YES, NO, UNKNOWN, MINUS_ONE, ODD = 1, 0, -1, -2, 9
WORDS = dict.fromkeys(("true", "yes", "y", "x", "✓", "✔"), YES) | dict.fromkeys(("false", "no", "n"), NO)
NUMBERS = {1.0: YES, 0.0: NO, -1.0: MINUS_ONE}


def read(folder: Folder) -> Iterator[Reading]:
    return (attributes_of(rows, folder) for rows in rows_in(folder, lambda table: bool(_columns(folder, table))))


def answers_in(cells: np.ndarray) -> np.ndarray:
    meanings = {
        cell: UNKNOWN if NO_VALUE.fullmatch(cell) else WORDS.get(cell.lower(), NUMBERS.get(number_in(cell), ODD))
        for cell in set(cells.tolist())
    }
    return np.fromiter(map(meanings.get, cells.tolist()), np.int8)


def attributes_of(rows: Rows, folder: Folder, format: str = "a table") -> Reading:
    parts = [_answers(table, rows, folder) for table in rows.tables]
    names = list(dict.fromkeys(name for part in parts for name in part))
    unknown = [(np.full(len(table.cells), UNKNOWN, np.int8), np.zeros(len(table.cells), bool)) for table in rows.tables]
    labels = np.empty((len(rows.files), len(names)), np.int8)
    for name, column in zip(names, labels.T, strict=True):
        own = (part.get(name, absent) for part, absent in zip(parts, unknown, strict=True))
        column[:], blank = map(np.concatenate, zip(*own, strict=True))
        if blank.any() and not (column == NO).any():
            rows.notes.add("Columns with ticks and no negative, where a blank is taken as no", name)
            column[blank] = NO
    reading = replace(rows.reading(labels, names, format), classes=names)
    return without_unlabelled(reading, (labels == UNKNOWN).all(1), "no known attribute", folder)


def _columns(folder: Folder, table: Table) -> list[int]:
    if chosen := folder.options.label_column:
        names = [name.strip() for entry in chosen for name in ([entry] if entry in table.header else entry.split(","))]
        columns = [table.chosen(name) for name in names]
        return [] if None in columns else [column for column in columns if column is not None]
    return [column for column in other_columns(folder, table) if table.header[column] and _is_attribute(table, column)]


def _is_attribute(table: Table, column: int) -> bool:
    """Most of what it holds is yes or no. A column that counts the rows is not, however short."""
    if (answers_in(table.sample[:, column]) == ODD).all():
        return False
    answers = answers_in(table.cells[:, column])
    odd = (answers == ODD).sum()
    return bool(2 * odd < (answers != UNKNOWN).sum() and not (odd and len(set(table.cells[:, column])) == len(answers)))


def _answers(table: Table, rows: Rows, folder: Folder) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By attribute: its answers, and which cells are blank."""
    columns, found = _columns(folder, table), {}
    others = [] if folder.options.label_column else sorted(set(other_columns(folder, table)) - set(columns))
    rows.notes.add_each("Columns that are not yes or no, passed over", map(table.title, others))
    for column in columns:
        name = class_name(from_cell(table.title(column)) or table.title(column))
        answers = answers_in(table.cells[:, column])
        if name in found:
            raise UserError(f"{table.path} has two columns called {name}. Rename one.")
        table.refuse(answers == ODD, column, "Write 1, 0 or nothing, or name the attributes with --label-column A,B.")
        found[name] = answers, table.cells[:, column] == ""
    negatives = [[name for name, (answers, _) in found.items() if (answers == no).any()] for no in (NO, MINUS_ONE)]
    if all(negatives):
        raise UserError(
            f"{table.path} has both 0 and -1 (in {some_of(negatives[1], 3)}), so one may mean unknown. "
            "Use one for no, and a blank for unknown."
        )
    return {name: (np.where(answers == MINUS_ONE, NO, answers), blank) for name, (answers, blank) in found.items()}
