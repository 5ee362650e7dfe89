"""A table of latitudes and longitudes, in degrees or as ExifTool writes them."""

import math
import re
from collections.abc import Iterator

import numpy as np

from ..dataset import Reading
from ..index import Folder
from ..tables import Table, key, number_in
from .positions import with_sound_positions
from .table_rows import rows_in

LATITUDES = ("lat", "latitude", "gpslatitude", "gpslat", "decimallatitude", "latdeg")
LONGITUDES = ("lon", "lng", "long", "longitude", "gpslongitude", "gpslon", "gpslng", "decimallongitude", "londeg")
NUMBER = r"(\d+(?:[.,]\d+)?)"
SEXAGESIMAL = re.compile(rf"(-?){NUMBER}\s*(?:deg|°)?\s*(?:{NUMBER}\s*['’′]\s*)?(?:{NUMBER}\s*[\"”″]?\s*)?([a-z]*)")  # noqa: RUF001
SIDES = {"lat": {"n": 1, "north": 1, "s": -1, "south": -1}, "lon": {"e": 1, "east": 1, "w": -1, "west": -1}}


def read(folder: Folder) -> Iterator[Reading]:
    for rows in rows_in(folder, lambda table: None not in (table.column(LATITUDES), table.column(LONGITUDES))):
        titles: list[str] = []
        axes = LATITUDES, LONGITUDES
        parts = [np.column_stack([_degrees(table, names, titles) for names in axes]) for table in rows.tables]
        yield with_sound_positions(rows.reading(np.concatenate(parts), titles), folder)


def _degrees(table: Table, names: tuple[str, ...], titles: list[str]) -> np.ndarray:
    """Adds the columns that it takes to `titles`."""
    column, sides = table.column(names), SIDES[names[0]]
    assert column is not None
    degrees = table.numbers(column)
    for row in np.flatnonzero(np.isinf(degrees)):
        degrees[row] = _sexagesimal(table.cells[row, column], sides)
    titles.append(table.title(column))
    endings = ("ref", "hemisphere", "dir", "direction")
    side = table.column(f"{name}{ending}" for name in (key(table.header[column]), *names) for ending in endings)
    if side is None:
        return degrees
    titles.append(table.title(side))
    signs = np.array([sides.get(cell.lower(), math.nan if cell else 0) for cell in table.cells[:, side]], float)
    table.refuse(np.isnan(signs) & np.isfinite(degrees), side, f"Write {' or '.join(list(sides)[::2]).upper()}.")
    return np.where(np.abs(signs) == 1, np.abs(degrees) * signs, degrees)


def _sexagesimal(cell: str, sides: dict[str, int]) -> float:
    """Such as `48 deg 51' 29.6" N` or `33.9 S`. Infinity for anything else."""
    match = SEXAGESIMAL.fullmatch(cell.lower())
    if not match or (match[5] and match[5] not in sides) or (match[4] and not match[3]):
        return math.inf
    degrees = sum(number_in(part or "0") / 60**place for place, part in enumerate(match.groups()[1:4]))
    return -degrees if match[1] or sides.get(match[5]) == -1 else degrees
