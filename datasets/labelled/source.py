"""What `--data` names: a folder, or one table in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ...files import RUN_FOLDER_SIGNS
from ...messages import UserError, some_of
from ...options import Unlabelled
from ..notes import NoLabels, Notes
from ..splits import SPLIT_WORDS, UNSPLIT, split_named_in, split_of_folder
from .locating import locate, pictures_by_folder
from .tables import NotATable, Table, read_table

TABLE_SUFFIXES = (".csv", ".tsv")
# Kaggle's templates for answers look like labels.
TEMPLATES = ("sample_submission", "samplesubmission")


@dataclass
class DataSource:
    path: Path
    pictures: Path | None = None
    unlabelled: Unlabelled = "auto"
    notes: Notes = field(default_factory=Notes)

    @property
    def root(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def short(self, file: object) -> str:
        return str(file).removeprefix(str(self.pictures or self.root)).lstrip("/\\")

    @cached_property
    def folders(self) -> dict[tuple[str, ...], list[str]]:
        return pictures_by_folder(self.root)

    @cached_property
    def near_files(self) -> list[Path]:
        """The files in the root and one folder down, where label files are kept."""
        folders = [path for path in sorted(self.root.iterdir()) if path.is_dir() and path.name[0] != "."]
        # A folder for each of many classes holds only pictures, and listing them all is slow.
        folders = [path for path in folders[:20] if not all((path / name).exists() for name in RUN_FOLDER_SIGNS)]
        suffixes = (*TABLE_SUFFIXES, ".txt", ".mat")
        found = (
            path for folder in (self.root, *folders) for path in sorted(folder.glob("[!.]*.[CcTtMm][SsXxAa][VvTt]"))
        )
        return [path for path in found if path.suffix.lower() in suffixes]

    def named(self, *names: str) -> Path | None:
        return next((path for name in names for path in self.near_files if path.name.lower() == name), None)

    def tables(self, fits: Callable[[Table], bool], needs: str) -> list[Table]:
        """The table that was named, or the folder's one fitting table, or one for each split."""
        if self.path.is_file():
            if self.path.suffix.lower() not in (*TABLE_SUFFIXES, ".txt"):
                raise NoLabels(f"--data {self.path} is not a table. Give a folder, or save it as CSV in UTF-8.")
            if not fits(table := read_table(self.path)):
                raise NoLabels(
                    f"{self.path} needs {needs}. It has: {some_of(filter(None, table.header), 12) or 'no header'}."
                )
            return [table]
        tables: list[Table] = []
        for path in self.near_files:
            if path.suffix.lower() in TABLE_SUFFIXES and not path.stem.lower().endswith(TEMPLATES):
                try:
                    tables += filter(fits, [read_table(path)])
                except NotATable:
                    continue
        splits = [self.split_of_table(table) for table in tables]
        if len(tables) > 1 and (UNSPLIT in splits or len(set(splits)) < len(splits)):
            raise UserError(f"{self.root} has several tables: {some_of(t.path for t in tables)}. Give one to --data.")
        return tables

    def split_of_table(self, table: Table) -> str:
        named = split_named_in(reversed(table.path.relative_to(self.root).parts))
        return split_of_folder(self.root) if named == UNSPLIT else named

    def split_of(self, folders: tuple[str, ...]) -> str:
        names = (name.lower().rstrip("0123456789") for name in folders)
        return next((SPLIT_WORDS[name] for name in names if name in SPLIT_WORDS), None) or self._own_split

    @cached_property
    def _own_split(self) -> str:
        return split_of_folder(self.root)

    def rows_of(self, tables: list[Table]) -> tuple[np.ndarray, np.ndarray]:
        """The file and the split of each row."""
        files, splits = [], []
        for table in tables:
            if (table.files == "").any():
                row = table.cells[table.files == ""][0]
                raise UserError(f"{table.path} has a row that names no picture: {some_of(filter(None, row))}.")
            splits.append(table.splits(self.split_of_table(table)))
            beside = (table.path.parent / table.files[0]).is_file()
            files.append(
                locate(
                    table.files, splits[-1], self.pictures or (table.path.parent if beside else self.root), table.path
                )
            )
        return np.concatenate(files), np.concatenate(splits)

    def skip_unlabelled(self, bare: np.ndarray | list[str], total: int, lack: str) -> None:
        if self.unlabelled == "auto" and 2 * len(bare) > total:
            raise UserError(
                f"{len(bare):,} of {total:,} pictures have {lack} ({some_of(map(self.short, bare[:3]))}). "
                "To go on without them, add --unlabelled skip."
            )
        self.notes.add_each(f"Pictures with {lack}, skipped", map(self.short, bare))
