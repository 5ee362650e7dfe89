"""Tells which pictures are the same, or nearly."""

import functools
import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from ..inference.network import in_order
from ..inference.pictures import PictureError, read_picture

File = str | Path
SomeFile = TypeVar("SomeFile", str, Path)
THUMBNAIL_SIDE, OUTLINE_SIDE = 32, 16
NEAREST_COMPARED, COMPARED_AT_ONCE = 16, 10_000
# The next three are in units of a thumbnail's own contrast.
BAND_WIDTH = 0.25
NEAR_MEAN_SQUARE = 0.04
NEAR_LARGEST_GAP = 0.35


def also_in(paths: Sequence[File], others: Sequence[File]) -> list[bool]:
    """Which of `paths` have the same bytes as one of `others`. Only files of equal size are opened, each once."""
    if not others:
        return [False] * len(paths)
    named: dict[tuple[int, int, int], File] = {}

    def identity(path: File) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)  # noqa: PTH116 - Path is slow
        except (OSError, ValueError):  # it is named and skipped when its pixels are wanted
            return None
        named[file := (status.st_size, status.st_dev, status.st_ino or hash(path))] = path
        return file

    by_size = defaultdict(set)
    for other in filter(None, map(identity, others)):
        by_size[other[0]].add(other)

    @functools.cache
    def digest(file: tuple[int, int, int]) -> bytes:
        return hashlib.sha256(Path(named[file]).read_bytes()).digest()

    digests = functools.cache(lambda size: set(map(digest, by_size[size])))
    return [
        file is not None and file[0] in by_size and digest(file) in digests(file[0]) for file in map(identity, paths)
    ]


def unseen(paths: Sequence[SomeFile], held_out: Sequence[File]) -> list[SomeFile]:
    """Those that look like no held-out picture."""
    return list(compress(paths, ~near_duplicates(paths, held_out))) if paths and held_out else list(paths)


def near_duplicates(paths: Sequence[File], others: Sequence[File]) -> np.ndarray:
    """Which of `paths` look like one of `others`, even if resized or saved again."""
    known = thumbnails_of(others)
    blocks = (paths[start : start + COMPARED_AT_ONCE] for start in range(0, len(paths), COMPARED_AT_ONCE))
    return np.concatenate([resemble(thumbnails_of(block), known) for block in blocks])


def thumbnails_of(paths: Sequence[File]) -> np.ndarray:
    return np.stack(list(in_order(_thumbnail, paths)))


def content_positions(thumbnails: np.ndarray) -> np.ndarray:
    """A number for each picture that changes little when the picture does."""
    # Fixed for good: a change here would move pictures across users' splits.
    direction = np.frombuffer(hashlib.shake_128(b"validation").digest(OUTLINE_SIDE**2), np.uint8) - 127.5
    return _outlines(thumbnails) @ direction / np.linalg.norm(direction) / BAND_WIDTH + 0.5


def _thumbnail(path: File) -> np.ndarray:
    try:
        picture, _ = read_picture(path, at_least=4 * THUMBNAIL_SIDE)
    except PictureError:  # it is named and skipped when its pixels are wanted
        return np.zeros((THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.float32)
    grey = np.asarray(picture.convert("F").resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR))
    return (grey - grey.mean()) / max(grey.std(), 2)


def _outlines(thumbnails: np.ndarray) -> np.ndarray:
    """Thumbnails halved, as rows."""
    return thumbnails.reshape(-1, OUTLINE_SIDE, 2, OUTLINE_SIDE, 2).mean((2, 4)).reshape(-1, OUTLINE_SIDE**2)


def resemble(thumbnails: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Close overall, and with no spot that differs: a fixed camera's pictures differ only in their objects."""
    found = np.zeros(len(thumbnails), bool)
    outlines, other_outlines = _outlines(thumbnails), _outlines(others)
    energy = np.square(other_outlines).sum(1)
    for start in range(0, len(thumbnails), 256):
        block = outlines[start : start + 256]
        distances = np.square(block).sum(1)[:, None] + energy - 2 * block @ other_outlines.T
        for index, row in enumerate(distances, start):
            near = np.flatnonzero(row < NEAR_MEAN_SQUARE * OUTLINE_SIDE**2)
            if len(near):
                one, nearest = thumbnails[index : index + 1], others[near[row[near].argsort()[:NEAREST_COMPARED]]]
                found[index] = np.maximum(_gap(one, nearest), _gap(nearest, one)).min() < NEAR_LARGEST_GAP
    return found


def _gap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far a pixel of `first` lies outside the values around it in `second`, which forgives a small shift."""
    padded = np.pad(second, ((0, 0), (1, 1), (1, 1)), "edge")
    around = np.stack([padded[:, y : y + THUMBNAIL_SIDE, x : x + THUMBNAIL_SIDE] for y in range(3) for x in range(3)])
    return np.maximum(first - around.max(0), around.min(0) - first).max((1, 2))
