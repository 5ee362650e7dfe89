"""Tells which pictures are the same, or nearly."""

import functools
import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from ..inference.pictures import PictureError, read_picture
from ..threads import in_order

File = str | Path
Identity = tuple[int, int, int]
SomeFile = TypeVar("SomeFile", str, Path)
THUMBNAIL_SIDE, OUTLINE_SIDE = 32, 16
NEAREST_COMPARED, COMPARED_AT_ONCE = 16, 10_000
# The next three are in units of a thumbnail's own contrast.
BAND_WIDTH = 0.25
NEAR_MEAN_SQUARE = 0.04
NEAR_LARGEST_GAP = 0.35


class _Contents:
    """Tells files with the same bytes. Only files of equal size are opened, each once."""

    def __init__(self) -> None:
        self._named: dict[Identity, File] = {}
        self.digest = functools.cache(lambda file: hashlib.sha256(Path(self._named[file]).read_bytes()).digest())

    def identity(self, path: File) -> Identity | None:
        try:
            status = os.stat(path)  # noqa: PTH116 - Path is slow
        except (OSError, ValueError):  # it is named and skipped when its pixels are wanted
            return None
        self._named[file := (status.st_size, status.st_dev, status.st_ino or hash(path))] = path
        return file


def also_in(paths: Sequence[File], others: Sequence[File]) -> list[bool]:
    """Which of `paths` have the same bytes as one of `others`."""
    contents, by_size = _Contents(), defaultdict(set)
    for other in filter(None, map(contents.identity, others)):
        by_size[other[0]].add(other)
    digests = functools.cache(lambda size: set(map(contents.digest, by_size[size])))
    files = map(contents.identity, paths)
    return [file is not None and file[0] in by_size and contents.digest(file) in digests(file[0]) for file in files]


def copies_among(paths: Sequence[File]) -> list[object]:
    """For each path, a value that only files with the same bytes share."""
    contents = _Contents()
    files = list(map(contents.identity, paths))
    sizes = Counter(file[0] for file in set(files) if file)
    pairs = zip(files, paths, strict=True)
    return [contents.digest(file) if file and sizes[file[0]] > 1 else file or path for file, path in pairs]


def unseen(paths: Sequence[SomeFile], held_out: Sequence[File]) -> list[SomeFile]:
    """Those that look like no held-out picture."""
    return list(compress(paths, ~near_duplicates(paths, held_out))) if paths and held_out else list(paths)


def near_duplicates(paths: Sequence[File], others: Sequence[File]) -> np.ndarray:
    """Which of `paths` look like one of `others`, even if resized or saved again."""
    known = thumbnails_of(others)
    blocks = (paths[start : start + COMPARED_AT_ONCE] for start in range(0, len(paths), COMPARED_AT_ONCE))
    return np.concatenate([resemble(thumbnails_of(block), known) for block in blocks])


def thumbnails_of(paths: Sequence[File], bit_depth: int | None = None) -> np.ndarray:
    return np.stack(list(in_order(lambda path: _thumbnail(path, bit_depth), paths)))


def content_positions(thumbnails: np.ndarray) -> np.ndarray:
    """A number for each picture that changes little when the picture does."""
    # Fixed for good: a change here would move pictures across users' splits.
    direction = np.frombuffer(hashlib.shake_128(b"validation").digest(OUTLINE_SIDE**2), np.uint8) - 127.5
    return outlines(thumbnails) @ direction / np.linalg.norm(direction) / BAND_WIDTH + 0.5


def _thumbnail(path: File, bit_depth: int | None) -> np.ndarray:
    try:
        picture, _ = read_picture(path, 4 * THUMBNAIL_SIDE, bit_depth)
    except PictureError:  # it is named and skipped when its pixels are wanted
        return np.zeros((THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.float32)
    grey = np.asarray(picture.convert("F").resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR))
    return (grey - grey.mean()) / max(grey.std(), 2)


def outlines(thumbnails: np.ndarray) -> np.ndarray:
    """Thumbnails halved, as rows."""
    return thumbnails.reshape(-1, OUTLINE_SIDE, 2, OUTLINE_SIDE, 2).mean((2, 4)).reshape(-1, OUTLINE_SIDE**2)


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between outlines, row by row: 0 for equal pictures, and about 2 for unrelated ones."""
    return np.square(first - second).mean(1)


def _near(rows: np.ndarray, others: np.ndarray, limit: float, most: int) -> Iterator[tuple[int, np.ndarray]]:
    """For each outline that has others within the distance, its index and the closest of those."""
    energy = np.square(others).sum(1)
    for start in range(0, len(rows), 256):
        block = rows[start : start + 256]
        table = np.square(block).sum(1)[:, None] + energy - 2 * block @ others.T
        for index, row in enumerate(table, start):
            if len(near := np.flatnonzero(row < limit * OUTLINE_SIDE**2)):
                near = near[row[near].argpartition(most)[:most]] if len(near) > most else near
                yield index, near


def nearest(rows: np.ndarray, limit: float) -> Iterator[tuple[int, int]]:
    """Pairs of each outline and its closest others within the distance."""
    return ((index, other) for index, near in _near(rows, rows, limit, NEAREST_COMPARED) for other in near.tolist())


def look_alikes(thumbnails: np.ndarray, others: np.ndarray | None = None) -> Iterator[tuple[int, int]]:
    """Pairs that are close overall, with no spot that differs, as a fixed camera's pictures do in their objects."""
    pool = thumbnails if others is None else others
    for index, near in _near(outlines(thumbnails), outlines(pool), NEAR_MEAN_SQUARE, NEAREST_COMPARED):
        if len(near := near[near != index] if others is None else near):
            one, close = thumbnails[index : index + 1], pool[near]
            alike = near[np.maximum(_gap(one, close), _gap(close, one)) < NEAR_LARGEST_GAP]
            yield from ((index, other) for other in alike)


def resemble(thumbnails: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which of them have a look-alike among `others`."""
    return np.isin(np.arange(len(thumbnails)), [index for index, _ in look_alikes(thumbnails, others)])


def _gap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far a pixel of `first` lies outside the values around it in `second`, which forgives a small shift."""
    padded = np.pad(second, ((0, 0), (1, 1), (1, 1)), "edge")
    around = np.stack([padded[:, y : y + THUMBNAIL_SIDE, x : x + THUMBNAIL_SIDE] for y in range(3) for x in range(3)])
    return np.maximum(first - around.max(0), around.min(0) - first).max((1, 2))
