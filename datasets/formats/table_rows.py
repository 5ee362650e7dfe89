"""What the table formats share: which tables belong together, and each row's picture and split."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...inference.pictures import is_picture
from ...messages import UserError, some_of
from ..dataset import Reading, examples_of
from ..index import Folder
from ..notes import NoLabels, Notes
from ..split_names import UNSPLIT, UNUSED, split_of_value
from ..tables import Table, key, read_table

SUFFIXES = (".csv", ".tsv")
# Kaggle's templates for answers look like labels.
TEMPLATES = ("sample_submission", "samplesubmission")
SPLIT_COLUMNS = ("split", "partition", "set", "subset", "dataset", "isvalid", "isval", "istrain", "istrainingimage")
ANY_SPLIT = {"": UNSPLIT, "unassigned": UNSPLIT, "unused": UNUSED}
NUMBERED_SPLITS = {"0": "train", "1": "val", "2": "test"}
YES_OR_NO = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class Rows(NamedTuple):
    """Of tables that are read as one, such as train.csv and val.csv."""

    tables: list[Table]
    files: np.ndarray
    splits: np.ndarray
    columns: list[str]
    notes: Notes

    def reading(self, labels: np.ndarray | None, columns: list[str], format: str = "a table") -> Reading:
        sources, taken = [table.path for table in self.tables], [self.columns[0], *columns, *self.columns[1:]]
        examples = examples_of(self.files, labels)
        return Reading(format, sources, examples, self.splits, self.notes, columns=list(dict.fromkeys(taken)))


def tables_in(folder: Folder) -> list[Table]:
    paths = folder.candidates(*SUFFIXES, *[".txt"] * bool(folder.file))
    paths = [path for path in paths if folder.file or not path.stem.lower().endswith(TEMPLATES)]
    return [table for path in paths if (table := folder.once(read_table, path))]


def rows_in(folder: Folder, fits: Callable[[Table], bool]) -> Iterator[Rows]:
    """A table for each split, or for each folder, are one set. Other tables are its rivals."""
    tables = list(filter(fits, tables_in(folder)))
    places = [(folder.split_of_file(table.path), table.path.parent) for table in tables]
    named = any(split != UNSPLIT for split, _ in places)
    firsts = {place: tables[places.index(place)] for place in places}
    together = [table for (split, _), table in firsts.items() if (split != UNSPLIT) == named]
    groups = [together, *([table] for table in tables if not any(table is other for other in together))]
    problems = []
    for group in filter(None, groups):
        try:
            yield rows_of(folder, group)
        except NoLabels as error:
            problems.append(error)
    if len(problems) == len(groups):
        raise problems[0]


def rows_of(folder: Folder, tables: list[Table]) -> Rows:
    files, splits, notes = [], [], Notes(folder.root)
    columns = [tables[0].title(tables[0].file_column)]
    for table in tables:
        names, column = table.cells[:, table.file_column], split_column(folder, table)
        table.refuse(names == "", table.file_column, "Name a picture there, or remove the row.")
        own = np.full(len(names), None) if column is None else _splits(table, column)
        own[(own == UNSPLIT) | (column is None)] = folder.split_of_file(table.path)
        paths, any_found = folder.locate(names.tolist(), table.path, own)
        if not any_found:
            # A table of ids may be about something else, such as the classes.
            raise (UserError if is_picture(names[0]) else NoLabels)(
                f"None of the pictures that {table.path} names, such as {names[0]}, is in {folder.picture_root}. "
                "Give their folder with --pictures."
            )
        files.append(paths)
        splits.append(own)
        columns += [] if column is None else [table.title(column)]
        if column is None and (unused := table.column(SPLIT_COLUMNS)) is not None:
            notes.add("Columns that were not taken for the split; --split-column takes one", table.title(unused))
    return Rows(tables, np.concatenate(files), np.concatenate(splits), columns, notes)


def split_column(folder: Folder, table: Table) -> int | None:
    if chosen := folder.options.split_column:
        if (column := table.chosen(chosen)) is None and chosen != "none":
            raise UserError(f"{table.path} has no --split-column {chosen}. It has: {some_of(table.header, 12)}.")
        return column
    if (column := table.column(SPLIT_COLUMNS)) is not None:
        values = set(table.cells[:, column]) - {""}
        # A `set` may name a collection. Then none of its values is a split's word, and some are no split's number.
        known = any(map(split_of_value, values)) or all(_meaning(table, column, value) for value in values)
        if known or key(table.header[column]) == "split":
            return column
    for column, cells in enumerate(table.sample.T):
        splits = [split_of_value(cell) for cell in cells if cell.lower() not in ANY_SPLIT]
        mostly, words = 2 * splits.count(None) < len(splits), len(set(splits) - {None})
        # Model Maker's splits come before the file, and have no header.
        telling = mostly and words > 1 if table.header[column] else mostly or (words and column < table.file_column)
        if column != table.file_column and telling:
            return column
    return None


def other_columns(folder: Folder, table: Table) -> list[int]:
    """All but the file, the split, and columns with neither a name nor a value."""
    used = (table.file_column, split_column(folder, table), table.column(SPLIT_COLUMNS))
    return [i for i, title in enumerate(table.header) if i not in used and (title or table.sample[:, i].any())]


def _meaning(table: Table, column: int, value: str) -> str | None:
    title, value = key(table.header[column]), value.lower().removesuffix(".0")
    if title.startswith(("isval", "istrain")) and value in YES_OR_NO:
        return ("val" if title.startswith("isval") else "test") if YES_OR_NO[value] != ("train" in title) else "train"
    return (ANY_SPLIT | NUMBERED_SPLITS).get(value) or split_of_value(value)


def _splits(table: Table, column: int) -> np.ndarray:
    values = table.cells[:, column].tolist()
    meanings = {value: _meaning(table, column, value) for value in set(values)}
    splits = np.fromiter(map(meanings.get, values), object)
    remedy = "Write train, val or test. If the column is no split, add --split-column none."
    table.refuse(~splits.astype(bool), column, remedy)
    return splits
