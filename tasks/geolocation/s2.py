"""S2 cell ids, for whole arrays. An id is a cube face, a place on that face's Hilbert curve, and an end marker."""

import functools

import numpy as np

from ...datasets.sphere import places_of, unit_vectors

LEAF_LEVEL = 30
# For each face, which signed coordinates over the face's own give u and v.
U_AXES, V_AXES = np.array([1, 0, 0, 2, 2, 1]), np.array([2, 2, 1, 1, 0, 0])
U_SIGNS, V_SIGNS = np.array([1, -1, -1, 1, 1, -1]), np.array([1, 1, -1, 1, -1, -1])
# By the curve's orientation, the quadrant (2 * i + j) at each position; and how each position turns the orientation.
QUADRANTS = np.array([[0, 1, 3, 2], [0, 2, 3, 1], [3, 2, 0, 1], [3, 1, 0, 2]])
TURNS = np.array([1, 0, 0, 3])
LEVELS_AT_ONCE = 6


def leaf_ids(places: np.ndarray) -> np.ndarray:
    """Degrees (n, 2) -> uint64 (n)."""
    vectors, rows = unit_vectors(places), np.arange(len(places))
    axes = np.abs(vectors).argmax(1)
    depth = vectors[rows, axes]
    faces = axes + 3 * (depth < 0)
    i = _grid(U_SIGNS[faces] * vectors[rows, U_AXES[faces]] / depth)
    j = _grid(V_SIGNS[faces] * vectors[rows, V_AXES[faces]] / depth)
    positions, orientations = _hilbert_table()
    ids, orientation, mask = faces, faces & 1, (1 << LEVELS_AT_ONCE) - 1
    for shift in range(LEAF_LEVEL - LEVELS_AT_ONCE, -1, -LEVELS_AT_ONCE):
        entry = (orientation << LEVELS_AT_ONCE | i >> shift & mask) << LEVELS_AT_ONCE | j >> shift & mask
        ids, orientation = ids << 2 * LEVELS_AT_ONCE | positions[entry], orientations[entry]
    return ids.astype(np.uint64) << 1 | 1


def marker(level: int) -> int:
    """The lowest set bit of an id at this level. Its leaves lie less than this far from it."""
    return 1 << 2 * (LEAF_LEVEL - level)


def token(cell: int) -> str:
    return f"{cell:016x}".rstrip("0")


def outline(cell_token: str, points_an_edge: int = 8) -> np.ndarray:
    """The places around a cell's edge."""
    cell = int(cell_token.ljust(16, "0"), 16)
    face, level = cell >> 61, LEAF_LEVEL - (cell & -cell).bit_length() // 2
    i, j, orientation = 0, 0, face & 1
    for step in range(level):
        position = cell >> (59 - 2 * step) & 3
        quadrant = QUADRANTS[orientation, position]
        i, j, orientation = 2 * i + quadrant // 2, 2 * j + quadrant % 2, orientation ^ TURNS[position]
    along = np.linspace(0, 4, 4 * points_an_edge + 1)
    sides = (i, [0, 1, 1, 0, 0]), (j, [0, 0, 1, 1, 0])
    s, t = (2 * (start + np.interp(along, range(5), path)) / 2**level - 1 for start, path in sides)
    vectors = np.ones((len(along), 3))
    for axis, sign, value in ((U_AXES[face], U_SIGNS[face], s), (V_AXES[face], V_SIGNS[face], t)):
        vectors[:, axis] = sign * np.sign(value) * ((1 + np.abs(value)) ** 2 - 1) / 3
    return places_of(vectors if face < 3 else -vectors)


def _grid(projected: np.ndarray) -> np.ndarray:
    """S2's quadratic projection, which evens out the cells' areas."""
    half = 0.5 * np.sqrt(1 + 3 * np.abs(projected))
    share = np.where(projected >= 0, half, 1 - half)
    return (share * (1 << LEAF_LEVEL)).astype(np.int64).clip(0, (1 << LEAF_LEVEL) - 1)


@functools.cache
def _hilbert_table() -> tuple[np.ndarray, np.ndarray]:
    """For an orientation and several bits each of i and j: the position, and the next orientation."""
    orientation, i, j = np.indices((4, 1 << LEVELS_AT_ONCE, 1 << LEVELS_AT_ONCE)).reshape(3, -1)
    positions = np.zeros_like(i)
    for shift in reversed(range(LEVELS_AT_ONCE)):
        position = QUADRANTS.argsort(1)[orientation, 2 * (i >> shift & 1) + (j >> shift & 1)]
        positions, orientation = positions << 2 | position, orientation ^ TURNS[position]
    return positions, orientation
