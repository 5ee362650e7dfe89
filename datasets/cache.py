"""Decoded training pictures, kept in memory up to a fixed size."""

import functools
import io
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..inference.answering import check_unreadable
from ..inference.pictures import PictureError, Region, cut_out, read_picture, size_of
from ..messages import say
from ..threads import in_order

CACHE_BYTES = 1 << 30
# About how many times smaller a held JPEG is than its pixels.
JPEG_GAIN = 10
Stored = str | Path | Region


def damage(source: Stored) -> str | None:
    """Why a picture cannot be decoded."""
    try:
        read_picture(source, at_least=1)
    except PictureError as error:
        return str(error)
    return None


class PictureCache:
    """Holds `count` pictures reduced to about `side` x `side` pixels: as JPEGs if that lets many more of them fit.

    What `get` returns never depends on what is held at the moment, so a resumed run sees the same pixels.
    """

    def __init__(self, count: int, side: int, budget: int = CACHE_BYTES, bit_depth: int | None = None) -> None:
        self._count = count
        self._side, self._bit_depth = side, bit_depth
        self._free, self._owner = budget, os.getpid()  # forked workers read it, and must not each fill a copy
        self._as_jpeg = budget < 3 * count * side**2 < 3 * JPEG_GAIN * budget
        self._held: dict[Stored, np.ndarray | bytes] = {}
        self._lock = threading.Lock()
        self.unreadable: dict[Stored, str] = {}

    def get(self, source: Stored) -> np.ndarray | None:
        """RGB (height, width, 3), or None for a picture that cannot be read, which is named once."""
        entry = self._held.get(source)
        if entry is None and source not in self.unreadable:
            entry = self._load(source)
        return np.array(Image.open(io.BytesIO(entry))) if isinstance(entry, bytes) else entry

    def get_many(self, sources: Sequence[Stored]) -> list[np.ndarray | None]:
        if all(isinstance(self._held.get(source), np.ndarray) for source in sources):
            return [self.get(source) for source in sources]
        return list(in_order(self.get, sources))

    def check(self, kept: Iterable[Stored], others: Sequence[Stored]) -> set[Stored]:
        """Decodes all of them, holds those to be kept, and returns those that cannot be read."""
        for _ in in_order(self._load, kept):
            pass
        for source, problem in zip(others, in_order(damage, others), strict=True):
            if problem:
                self._skip(source, problem, self._count + len(others))
        return set(self.unreadable)

    def fill(self, regions: Iterable[Region]) -> None:
        """Holds as many as fit. Neighbours in one picture share its decoding."""

        def load(group: list[Region]) -> None:
            read = functools.cache(read_picture)
            for region in group if self._free >= 3 * self._side**2 else ():
                self._load(region, read)

        groups = (list(group) for _, group in itertools.groupby(regions, lambda region: region.picture))
        for _ in in_order(load, groups):
            pass

    def _reduced(self, size: tuple[int, int]) -> tuple[int, int]:
        scale = self._side / math.sqrt(math.prod(size))
        # Resampling a picture that is nearly small enough costs time and sharpness, and saves little.
        return size if scale > 0.8 else (max(1, round(size[0] * scale)), max(1, round(size[1] * scale)))

    def _load(self, source: Stored, read: Callable[..., Any] = read_picture) -> np.ndarray | bytes | None:
        try:
            size = self._reduced(size_of(source))
            if isinstance(source, Region):
                whole, original_size = read(source.picture, source.whole_side(min(size)), self._bit_depth)
                picture, _ = cut_out(source, whole, original_size)
            else:
                picture, original_size = read(source, min(size), self._bit_depth)
        except PictureError as error:
            self._skip(source, str(error), self._count)
            return None
        picture = picture.resize(size, Image.Resampling.BILINEAR)
        if self._as_jpeg and size != original_size:
            jpeg = io.BytesIO()
            picture.save(jpeg, "JPEG", quality=92)
            return self._hold(source, jpeg.getvalue(), jpeg.tell())
        pixels = np.array(picture)
        return self._hold(source, pixels, pixels.nbytes)

    def _skip(self, source: Stored, problem: str, total: int) -> None:
        with self._lock:
            self.unreadable[source] = problem
            say(f"Skipped: {problem}")
            check_unreadable(list(self.unreadable.values()), total)

    def _hold(self, source: Stored, entry: np.ndarray | bytes, size: int) -> np.ndarray | bytes:
        with self._lock:
            if size <= self._free and source not in self._held and os.getpid() == self._owner:
                self._held[source] = entry
                self._free -= size
        return entry
