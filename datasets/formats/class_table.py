"""A table with each picture's class: in one column, or as the one 1 among columns of 0 and 1."""

from collections.abc import Callable, Iterator

import numpy as np

from ...messages import UserError, some_of
from ..dataset import Reading, objects
from ..index import Folder
from ..tables import Table, from_cell, key
from .attribute_table import NO, UNKNOWN, YES, answers_in
from .class_names import WORDNET_NAME, with_classes
from .table_rows import Rows, other_columns, rows_in
from .unlabelled import without_unlabelled

LABEL_COLUMNS = (
    *("label", "class", "classname", "labelname", "category", "breed", "species", "labels", "target", "name"),
    *("wnid", "classid", "classindex"),
)
# The label's own column, or the columns of a one-hot table.
Columns = Callable[[Folder, Table], list[int]]


def read_named(folder: Folder) -> Iterator[Reading]:
    return _readings(folder, _named)


def read_unnamed(folder: Folder) -> Iterator[Reading]:
    """Tables that could also be meant for something else."""
    return _readings(folder, lambda folder, table: [] if _named(folder, table) else _unnamed(folder, table))


def label_column(folder: Folder, table: Table, usual: tuple[str, ...] = LABEL_COLUMNS) -> int | None:
    match folder.options.label_column:
        case None:
            return table.column(usual)
        case [name]:
            return table.chosen(name)
    raise UserError("A class comes from one --label-column. Only attributes take several.")


def _named(folder: Folder, table: Table) -> list[int]:
    if (column := label_column(folder, table)) is not None:
        return [column]
    return [] if folder.options.label_column else _one_hot(folder, table, NO)


def _unnamed(folder: Folder, table: Table) -> list[int]:
    others = [] if folder.options.label_column else other_columns(folder, table)
    if len(others) == 1 and len(set(table.cells[:, others[0]])) < len(table.cells):
        return others
    return _one_hot(folder, table, UNKNOWN) if others else []


def _one_hot(folder: Folder, table: Table, no: int) -> list[int]:
    columns = [column for column in other_columns(folder, table) if table.header[column]]
    sample = table.sample[table.sample[:, columns].astype(bool).any(1) | (no == UNKNOWN)]  # a footer has no answers
    columns = [column for column in columns if np.isin(answers_in(sample[:, column]), (YES, no)).all()]
    ones = sum((answers_in(table.cells[:, column]) == YES).astype(int) for column in columns)
    return columns if len(columns) > 1 and np.max(ones) == 1 and np.mean(ones) > 0.5 else []


def _readings(folder: Folder, columns_of: Columns) -> Iterator[Reading]:
    for rows in rows_in(folder, lambda table: bool(columns_of(folder, table))):
        chosen = [(table, columns_of(folder, table)) for table in rows.tables]
        written = np.concatenate([_written(table, columns, rows) for table, columns in chosen])
        titles = [table.title(column) for table, columns in chosen for column in columns]
        usual = {title for table in rows.tables for title in table.header if key(title) in LABEL_COLUMNS[:9]}
        rivals = usual - set(titles)
        if not folder.options.label_column:
            rows.notes.add_each("Columns that could also be the label; --label-column takes one", sorted(rivals))
        reading = without_unlabelled(rows.reading(None, titles), written == "", "no label", folder)
        yield with_classes(reading, written[written != ""].tolist())


def _written(table: Table, columns: list[int], rows: Rows) -> np.ndarray:
    if len(columns) > 1:
        answers = np.column_stack([answers_in(table.cells[:, column]) for column in columns])
        for column, own in zip(columns, answers.T, strict=True):
            table.refuse(~np.isin(own, (YES, NO, UNKNOWN)), column, "Write 1 or 0.")
        names = objects(from_cell(table.header[column]) for column in columns)
        return np.where((answers == YES).any(1), names[(answers == YES).argmax(1)], "")
    cells = table.cells[:, columns[0]].tolist()
    texts = {cell: from_cell(cell) for cell in set(cells)}
    blanks = sorted(cell for cell, text in texts.items() if cell and not text)
    if blanks:
        rows.notes.add_each(f"Rows labelled {some_of(blanks)}, taken as unlabelled", filter(blanks.__contains__, cells))
    if (ids := table.column(["wnid"])) is None:
        return objects(map(texts.get, cells))
    pairs = zip(table.cells[:, ids], map(texts.get, cells), strict=True)
    return objects(f"{id} {name}" if name and id != name and WORDNET_NAME.fullmatch(id) else name for id, name in pairs)
