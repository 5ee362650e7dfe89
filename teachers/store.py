"""A teacher's features on disk, so that no picture is encoded twice."""

import hashlib
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from ..files import cache_folder
from ..messages import say

# For all teachers together. What was used longest ago goes first.
MOST_BYTES = 5 << 30


class FeatureStore:
    def __init__(self, teacher: str) -> None:
        """`teacher` must change whenever the same input would give other features."""
        self._root, self._teacher = cache_folder("features"), teacher
        self._room: int | None = None

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(ascii((self._teacher, key)).encode()).hexdigest()[:32]
        return self._root / name[:2] / f"{name}.npz"

    def get(self, key: str) -> np.ndarray | None:
        """None also for a damaged entry, which its checksum gives away."""
        with suppress(OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
            with self._path(key).open("rb") as file:
                features = np.load(file)["features"]
            with suppress(OSError):
                os.utime(self._path(key))
            return features
        return None

    def put(self, key: str, features: np.ndarray) -> None:
        path = self._path(key)
        try:
            self._room = (self._make_room() if self._room is None else self._room) - features.nbytes
            if self._room >= 0:
                path.parent.mkdir(parents=True, exist_ok=True)
                with NamedTemporaryFile(dir=path.parent, delete=False) as file:
                    np.savez(file, features=features)
                Path(file.name).replace(path)
        except OSError as error:
            self._room = -1
            say(
                f"The teacher's features cannot be kept in {self._root}, so a rerun repeats its work: {error.strerror}."
            )

    def _make_room(self) -> int:
        """Frees at least half of the store, and returns what is free."""
        entries = []
        for path in self._root.glob("*/*"):
            with suppress(FileNotFoundError):  # another process may be at it too
                entries.append((path.stat(), path))
        used = sum(status.st_size for status, _ in entries)
        for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime):
            if used > MOST_BYTES / 2:
                path.unlink(missing_ok=True)
                used -= status.st_size
        return MOST_BYTES - used
