"""Decoded training pictures, kept in memory up to a fixed size."""

import io
import math
import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from ..inference.pictures import PictureError, read_picture
from ..messages import UserError, say, some_of

CACHE_BYTES = 1 << 30
UNREADABLE_SHARE = 0.05
UNREADABLE_ALWAYS_ALLOWED = 10


def check_unreadable(problems: Sequence[str], total: int) -> None:
    if len(problems) > max(UNREADABLE_ALWAYS_ALLOWED, UNREADABLE_SHARE * total) or 0 < len(problems) == total:
        raise UserError(
            f"{len(problems):,} of {total:,} pictures cannot be read, which is too many to skip. "
            f"Mend or remove them: {some_of(problems)}"
        )


class PictureCache:
    """Holds pictures reduced to about `side` x `side` pixels: raw if all of them fit, else as JPEGs.

    What `get` returns never depends on what is held at the moment, so a resumed run sees the same pixels.
    """

    def __init__(self, sizes: dict[Path, tuple[int, int]], side: int, budget: int = CACHE_BYTES) -> None:
        self._sizes = sizes
        self._side = side
        self._free = budget
        self._raw = sum(3 * math.prod(self._reduced(size)) for size in sizes.values()) <= budget
        self._held: dict[Path, np.ndarray | bytes] = {}
        self._lock = threading.Lock()
        self.unreadable: dict[Path, str] = {}

    def get(self, path: Path) -> np.ndarray | None:
        """RGB (height, width, 3), or None for a picture that cannot be read, which is named once."""
        entry = self._held.get(path)
        if entry is None and path not in self.unreadable:
            entry = self._load(path)
        return np.array(Image.open(io.BytesIO(entry))) if isinstance(entry, bytes) else entry

    def get_many(self, paths: Sequence[Path]) -> list[np.ndarray | None]:
        if self._raw and all(path in self._held for path in paths):
            return [self.get(path) for path in paths]
        with ThreadPoolExecutor(min(len(paths), os.cpu_count() or 1)) as pool:
            return list(pool.map(self.get, paths))

    def check(self, paths: Iterable[Path]) -> set[Path]:
        """Decodes pictures, keeps those that the cache is for, and returns those that cannot be read."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for _ in pool.map(lambda path: self._load(path) is None, paths):
                pass
        return set(self.unreadable)

    def _reduced(self, size: tuple[int, int]) -> tuple[int, int]:
        scale = self._side / math.sqrt(math.prod(size))
        # Resampling a picture that is nearly small enough costs time and sharpness, and saves little.
        return size if scale > 0.8 else (max(1, round(size[0] * scale)), max(1, round(size[1] * scale)))

    def _load(self, path: Path) -> np.ndarray | bytes | None:
        size = self._reduced(self._sizes.get(path, (1, 1)))
        try:
            picture, original_size = read_picture(path, at_least=min(size))
        except PictureError as error:
            with self._lock:
                self.unreadable[path] = str(error)
                say(f"Skipped: {error}")
                check_unreadable(list(self.unreadable.values()), len(self._sizes))
            return None
        if path not in self._sizes:
            return None
        picture = picture.resize(size, Image.Resampling.BILINEAR)
        if not self._raw and size != original_size:
            jpeg = io.BytesIO()
            picture.save(jpeg, "JPEG", quality=92)
            return self._hold(path, jpeg.getvalue(), jpeg.tell())
        pixels = np.array(picture)
        return self._hold(path, pixels, pixels.nbytes)

    def _hold(self, path: Path, entry: np.ndarray | bytes, size: int) -> np.ndarray | bytes:
        with self._lock:
            if size <= self._free and path not in self._held:
                self._held[path] = entry
                self._free -= size
        return entry
