"""The files of a data set's folder, indexed so that labels can find their pictures."""

import os
from collections import defaultdict
from pathlib import Path

from ...files import shared_start, walk
from ...inference.pictures import is_picture
from ..splits import UNSPLIT, split_named_in, split_of_folder


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._own_split = split_of_folder(root)
        self.files = list(walk(root))
        self.pictures = [path for path in self.files if is_picture(path)]
        self._by_stem = defaultdict(list)
        for path in self.pictures:
            self._by_stem[path.stem.lower()].append(path)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def short(self, path: Path) -> str:
        """A path as messages show it."""
        return str(path).removeprefix(f"{self.root}{os.sep}")

    def split_of(self, path: Path, *, by_file_name: bool = False) -> str:
        parts = Path(self.short(path)).parts
        split = split_named_in(reversed(parts if by_file_name else parts[:-1]))
        return self._own_split if split == UNSPLIT else split

    def pictures_named(self, stem: str) -> list[Path]:
        return self._by_stem.get(stem.lower(), [])

    def closest_pictures(self, name: str, label_file: Path) -> list[Path]:
        """The pictures that `name`, a path that may be dead or lack its suffix, best fits as seen from `label_file`."""
        wanted = Path(name.replace("\\", "/"))
        candidates = self.pictures_named(wanted.stem if is_picture(wanted) else wanted.name)
        if (own := self.split_of(label_file)) != UNSPLIT:  # another split's folder may reuse the name
            candidates = [path for path in candidates if self.split_of(path) in (own, UNSPLIT)]
        if len(candidates) < 2:
            return candidates
        split = self.split_of(label_file, by_file_name=label_file.suffix.lower() != ".xml")

        def fit(path: Path) -> tuple[int, ...]:
            return (
                shared_start(path.parent.parts[::-1], wanted.parent.parts[::-1]),
                split != UNSPLIT and self.split_of(path) == split,
                shared_start(path.parent.parts, label_file.parent.parts),
                path.name == wanted.name,
                path.parent == label_file.parent or path.parent.name.lower() in ("jpegimages", "images"),
                path.stem == wanted.stem,
            )

        best = max(map(fit, candidates))
        return [path for path in candidates if fit(path) == best]
