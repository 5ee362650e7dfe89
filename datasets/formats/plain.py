"""Pictures without labels: a folder's, or those that a table lists."""

from collections.abc import Iterator

from ..dataset import Reading, examples_of
from ..index import Folder
from ..notes import Notes
from .table_rows import rows_in


def read(folder: Folder) -> Iterator[Reading]:
    if folder.file:
        yield from (rows.reading(None, []) for rows in rows_in(folder, lambda _: True))
    elif pictures := folder.pictures:
        yield Reading("a folder", [], examples_of(pictures), folder.splits_of(pictures), Notes(folder.root))
