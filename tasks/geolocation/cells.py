"""PlaNet's partition: cells are split until none holds too many photos, and sparse ones are dropped."""

import math
from typing import NamedTuple

import numpy as np

from ...datasets.sphere import places_of, unit_vectors
from ...messages import UserError
from . import s2

# About 140 m across. Photos at one point would otherwise split a cell for ever.
DEEPEST_LEVEL = 16
SPARSE_SHARE, MOST_LEAST = 0.1, 50
MAX_CELLS = 100_000


class Cells(NamedTuple):
    tokens: list[str]
    centres: np.ndarray
    """The spherical mean of each cell's photos."""
    counts: np.ndarray


def partition(places: np.ndarray, most: int | None = None, least: int | None = None) -> Cells:
    most = most or max(2, round(math.sqrt(len(places))), least or 0)
    least = least or min(MOST_LEAST, max(1, round(SPARSE_SHARE * most)))
    leaves = s2.leaf_ids(places)
    order = leaves.argsort()
    leaves = leaves[order]
    kept: list[tuple[int, int, int]] = []
    cells: np.ndarray = np.arange(6, dtype=np.uint64) << 61 | s2.marker(0)
    for level in range(DEEPEST_LEVEL + 1):
        marker = s2.marker(level)
        starts, ends = leaves.searchsorted(cells - marker), leaves.searchsorted(cells + marker)
        crowded = (ends - starts > most) & (level < DEEPEST_LEVEL)
        final = ~crowded & (ends - starts >= least)
        kept += zip(cells[final].tolist(), starts[final].tolist(), ends[final].tolist(), strict=True)
        cells = ((cells[crowded] - marker)[:, None] + np.array([1, 3, 5, 7], np.uint64) * (marker // 4)).ravel()
    if not kept:
        raise UserError(f"No cell holds {least:,} to {most:,} photos. Lower --least-photos, or raise --most-photos.")
    if len(kept) > MAX_CELLS:
        raise UserError(f"{len(kept):,} cells are more than the limit of {MAX_CELLS:,}. Raise --most-photos.")
    kept.sort()
    sums = np.array([unit_vectors(places[order[start:end]]).sum(0) for _, start, end in kept])
    counts = np.array([end - start for _, start, end in kept])
    return Cells([s2.token(cell) for cell, _, _ in kept], places_of(sums), counts)
