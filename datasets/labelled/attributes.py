"""Reads yes-or-no attributes: CelebA, or any table of them."""

from dataclasses import replace

import numpy as np

from ...messages import UserError, some_of
from ..names import class_name
from ..notes import NoLabels
from ..splits import UNSPLIT
from .records import UNKNOWN, Found, examples_of
from .source import DataSource
from .tables import SPLIT_VALUES, Table, number_in, read_table

MINUS_ONE = -2
WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0} | dict.fromkeys(("", "na", "n/a", "nan", "?"), UNKNOWN)
NUMBERS = {1.0: 1, 0.0: 0, -1.0: MINUS_ONE}
ODD = 9
# A column with fewer odd cells than this is an attribute with mistakes, not a column of something else.
MISTAKE_SHARE = 0.2


def read_attributes(source: DataSource) -> Found:
    celeba = source.named("list_attr_celeba.txt", "list_attr_celeba.csv") if source.path.is_dir() else None
    tables = (
        [read_table(celeba)] if celeba else source.tables(_has_attributes, "named columns of 0 and 1, or of -1 and 1")
    )
    if not tables:
        raise NoLabels(f"{source.root} holds neither CelebA's list_attr_celeba.txt nor a CSV of file and 0/1 columns.")
    is_celeba = tables[0].path.stem.lower() == "list_attr_celeba"
    if is_celeba and not source.pictures:  # the full download has the same names in the wild and aligned
        source.pictures = next(iter(sorted(source.root.glob("**/img_align_celeba"))), None) if celeba else None
    files, splits = source.rows_of(tables)
    columns = [_columns(table, source) for table in tables]
    names = list(dict.fromkeys(name for part in columns for name in part))
    blocks = [
        np.column_stack([part.get(name, np.full(len(table.cells), UNKNOWN, np.int8)) for name in names])
        for table, part in zip(tables, columns, strict=True)
    ]
    found = Found("CelebA" if is_celeba else "table", examples_of(files, np.concatenate(blocks)), splits, names)
    if is_celeba and (partition := source.named("list_eval_partition.txt", "list_eval_partition.csv")):
        sides = {name: SPLIT_VALUES.get(side, UNSPLIT) for name, side in read_table(partition).cells[:, :2]}
        found = replace(found, splits=np.array([sides.get(name, UNSPLIT) for name in tables[0].files], object))
    bare = (found.examples.labels == UNKNOWN).all(1)
    source.skip_unlabelled(files[bare & (found.splits != "test")], len(files), "no known attribute")
    return found.take(~bare)


def _values(cells: np.ndarray) -> np.ndarray:
    meanings = {cell: WORDS.get(cell.lower(), NUMBERS.get(number_in(cell), ODD)) for cell in set(cells.tolist())}
    return np.fromiter(map(meanings.get, cells.tolist()), np.int8)


def _is_attribute(values: np.ndarray) -> bool:
    known = values[values != UNKNOWN]
    odd = int((known == ODD).sum())
    return 2 * odd < len(known) and odd <= max(1, MISTAKE_SHARE * len(known))


def _has_attributes(table: Table) -> bool:
    return any(
        table.header[column] and _is_attribute(_values(table.cells[:, column])) for column in table.other_columns()
    )


def _columns(table: Table, source: DataSource) -> dict[str, np.ndarray]:
    columns = {}
    for column in table.other_columns():
        name, values = class_name(table.header[column]), _values(table.cells[:, column])
        if not name or not _is_attribute(values):
            source.notes.add("Columns that are not yes or no, passed over", name or f"column {column + 1}")
            continue
        if name in columns:
            raise UserError(f"{table.path} has two columns called {name}. Rename one.")
        if (odd := values == ODD).any():
            cells = (f"{cell!r} for {file}" for file, cell in table.cells[odd][:, [table.file_column, column]])
            raise UserError(
                f"The column {name} of {table.path} holds {some_of(cells, 3)}. Write 1, 0 or nothing, or "
                "remove the column."
            )
        columns[name] = values
    if all(any((values == no).any() for values in columns.values()) for no in (0, MINUS_ONE)):
        raise UserError(
            f"{table.path} has both 0 and -1, so one may mean unknown. Use one for no, and a blank for unknown."
        )
    return {name: np.where(values == MINUS_ONE, 0, values) for name, values in columns.items()}
