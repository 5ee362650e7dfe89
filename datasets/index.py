"""What `--data` names, with the one index by which labels find their pictures."""

import functools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import cached_property
from operator import itemgetter, methodcaller
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..files import scan, shared_start
from ..inference.pictures import is_picture
from ..inference.video import SUFFIXES as VIDEO_SUFFIXES
from ..messages import UserError, some_of
from ..options import DataOptions, FilePath
from .archives import unpacked
from .frames import cached_frames
from .split_names import UNSPLIT, Named, parsed, split_among

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")
# In a longer list of names, a sample shows whether they are paths.
LOOKED_UP = 50_000
USUAL_FOLDERS = ("jpegimages", "images", "image_2")


def data_path(data: FilePath, flag: str = "--data") -> Path:
    path = Path(os.path.normpath(Path(data).absolute()))
    if not path.exists():
        raise UserError(f"{flag} {data} does not exist.")
    return path


def spelling(name: str) -> str:
    """One form for the names that macOS or Windows take for the same."""
    return (name if name.isascii() else unicodedata.normalize("NFC", name)).lower()


def identity(path: str | Path) -> str:
    return spelling(os.path.normpath(path))


def folder_of(path: str) -> str:
    return path[: max(path.rfind("/"), path.rfind(os.sep), 0)]


def stem_of(path: str) -> str:
    name = path[max(path.rfind("/"), path.rfind("\\")) + 1 :]
    return name[: name.rfind(".")] if is_picture(name) else name


class Folder:
    """A folder, an archive, or one label file with the folder that it lies in."""

    def __init__(self, data: FilePath, options: DataOptions, *, version_1: bool = False) -> None:
        """`version_1` keeps the splits and coordinates that runs of format version 1 were started with."""
        self.options, self.version_1, self.given = options, version_1, data_path(data)
        self.path = unpacked(self.given) if self.given.is_file() and self.given.suffix.lower() == ".zip" else self.given
        self.file = self.path if self.path.is_file() else None
        self.root = self.path.parent if self.file else self.path
        if self.file and self.root.name.lower() == "annotations":
            self.root = self.root.parent
        self.picture_root = data_path(options.pictures, "--pictures") if options.pictures else self.root
        self._kept: dict[tuple[object, Hashable], Any] = {}

    def once(self, work: Callable[[Key], Result], key: Key) -> Result:
        """`work(key)`, which several formats may ask for."""
        if (work, key) not in self._kept:
            self._kept[work, key] = work(key)
        return self._kept[work, key]

    def with_pictures(self, pictures: str) -> "Folder":
        return Folder(self.path, replace(self.options, pictures=pictures), version_1=self.version_1)

    def as_frames(self) -> "Folder":
        """A video, or a folder of videos without pictures, as its frames. Any other data stays as it is."""
        videos = [] if not self.file and self.pictures else self.candidates(*VIDEO_SUFFIXES)
        if not videos:
            return self
        frames = Folder(cached_frames(videos, self.root), self.options)
        frames.given = self.given
        return frames

    def short(self, path: object) -> str:
        return str(path).removeprefix(f"{self.root}{os.sep}")

    def _scan(self, root: Path) -> tuple[dict[str, list[str]], list[Path]]:
        pictures, others = {}, []
        for folder, names in scan(root):
            paths = [f"{folder}{os.sep}{name}" for name in names]
            paths = [path for path in paths if not self.is_ignored(path)] if self.options.ignore else paths
            if own := list(filter(is_picture, paths)):
                pictures[folder] = own
            others += [Path(path) for path in paths if not is_picture(path)] if len(own) < len(paths) else []
        return pictures, others

    def is_ignored(self, path: str) -> bool:
        inner = "/" + spelling(self.short(path)).replace(os.sep, "/") + "/"
        patterns = (spelling(pattern).replace("\\", "/").strip("/") for pattern in self.options.ignore or ())
        return any(fnmatch(inner, f"*/{pattern}/*") for pattern in patterns)

    @property
    def pictures_by_folder(self) -> dict[str, list[str]]:
        return self.once(self._scan, self.picture_root)[0]

    @cached_property
    def pictures(self) -> list[str]:
        return [picture for pictures in self.pictures_by_folder.values() for picture in pictures]

    def files(self, *suffixes: str) -> list[Path]:
        """All that are no pictures, or those with one of the suffixes."""
        return [path for path in self.once(self._scan, self.root)[1] if not suffixes or path.suffix.lower() in suffixes]

    def candidates(self, *suffixes: str) -> list[Path]:
        """The files that may hold the whole set's labels: the one that was named, or else any."""
        return [self.file] * (self.file.suffix.lower() in suffixes) if self.file else self.files(*suffixes)

    def named(self, *names: str) -> Path | None:
        return next((path for name in names for path in self.files() if path.name.lower() == name), None)

    def parts(self, folder: str) -> tuple[str, ...]:
        """The names that lead to a folder, or none for one outside the data."""
        path = Path(os.path.normpath(folder))
        base = next((base for base in (self.root, self.picture_root) if path.is_relative_to(base)), path)
        return path.relative_to(base).parts

    def split_named_by(self, path: Path) -> Named | None:
        """By a folder's or a file's own name."""
        if not parsed(path.name).split:
            return None
        is_folder = path.is_dir()
        siblings = self.once(_entries, path.parent)[is_folder]
        alike = siblings if is_folder else [name for name in siblings if name.endswith(path.suffix)]
        return split_among(path.name, alike)

    def split_of_folder(self, folder: str) -> str:
        return self.once(self._split_of_folder, folder)

    def _split_of_folder(self, folder: str) -> str:
        path, split = Path(os.path.normpath(folder)), UNSPLIT
        depth = len(self.parts(folder))
        for step in reversed([path, *path.parents][:depth]):
            if (named := self.split_named_by(step)) and (named.paired or split == UNSPLIT):
                split = named.split
        return self._own_split if split == UNSPLIT else split

    @cached_property
    def _own_split(self) -> str:
        """That of a root which is one of a set's splits, such as `valid` beside `train`."""
        named = self.split_named_by(self.root)
        siblings = self.once(_entries, self.root.parent)[True] if named else ()
        return named.split if named and any(parsed(name).split == "train" for name in siblings) else UNSPLIT

    def split_of_file(self, label_file: Path) -> str:
        named = self.split_named_by(label_file)
        return named.split if named else self.split_of_folder(str(label_file.parent))

    def splits_of(self, pictures: Sequence[str] | np.ndarray) -> np.ndarray:
        """By their folders."""
        # With one separator, millions of paths need no call of a Python function.
        cut = map(methodcaller("rpartition", os.sep), pictures)
        folders = map(folder_of, pictures) if os.altsep else map(itemgetter(0), cut)
        return np.fromiter(map(functools.cache(self.split_of_folder), folders), object, len(pictures))

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        by_stem = defaultdict(list)
        for picture in self.pictures:
            by_stem[spelling(stem_of(picture))].append(picture)
        return by_stem

    @cached_property
    def _folder_names(self) -> set[str]:
        return {spelling(Path(folder).name) for folder in self.pictures_by_folder}

    def matches(self, name: str, label_file: Path, split: str = UNSPLIT) -> list[str]:
        """The pictures that `name`, a path that may be dead or lack its suffix, best fits as seen from `label_file`."""
        candidates = self._by_stem.get(spelling(stem_of(name)), [])
        if (own := self.split_of_folder(folder_of(str(label_file)))) != UNSPLIT:  # other splits may reuse the name
            candidates = [path for path in candidates if self.split_of_folder(folder_of(path)) in (own, UNSPLIT)]
        *leading, written = spelling(name).replace("\\", "/").split("/")
        if leading and leading[-1] in self._folder_names:  # and so may other classes
            candidates = [path for path in candidates if leading[-1] in Path(spelling(path)).parts]
        if len(candidates) < 2:
            return candidates

        # Tools keep their pictures in folders of these names. A table may be anyone's.
        usual = () if label_file.suffix.lower() in (".csv", ".tsv") else USUAL_FOLDERS

        def fit(candidate: str) -> tuple[int, ...]:
            path = Path(spelling(candidate))
            return (
                shared_start(path.parent.parts[::-1], tuple(leading[::-1])),
                split != UNSPLIT and self.split_of_folder(folder_of(candidate)) == split,
                shared_start(Path(candidate).parent.parts, label_file.parent.parts),
                path.name == written,
                folder_of(candidate) == str(label_file.parent) or path.parent.name in usual,
                stem_of(candidate) == stem_of(name),
            )

        best = max(map(fit, candidates))
        return [path for path in candidates if fit(path) == best]

    def find(self, name: str, label_file: Path, split: str = UNSPLIT) -> str | None:
        found = self.matches(name, label_file, split)
        if len(found) > 1:
            raise UserError(
                f"{label_file} names {name}, which could be {some_of(map(self.short, found))}. "
                "Add its folder, or leave the others out with --ignore FOLDER."
            )
        return found[0] if found else None

    def locate(self, names: list[str], label_file: Path, splits: Sequence[str] | np.ndarray) -> tuple[np.ndarray, bool]:
        """A path for each name, and whether any of them exists."""
        beside = not self.options.pictures and any(_is_file(f"{label_file.parent}/{name}") for name in names[:10])
        prefix = f"{label_file.parent if beside else self.picture_root}{os.sep}"
        paths = np.array([name if name[:1] == "/" or name[1:2] == ":" else prefix + name for name in names], object)
        sample = range(0, len(paths), 1 + len(paths) // LOOKED_UP)
        missing = [index for index in sample if not _is_file(paths[index])]
        any_found = len(missing) < len(sample)
        for index in missing if len(sample) == len(paths) or not missing else range(len(paths)):
            if found := self.find(names[index], label_file, splits[index]):
                paths[index], any_found = found, True
        return paths, any_found


_is_file = os.path.isfile  # Path is slow


def _entries(folder: Path) -> tuple[list[str], list[str]]:
    """The names of its files, and of its folders."""
    _, folders, files = next(os.walk(folder), ("", [], []))
    return [name for name in files if name[0] != "."], [name for name in folders if name[0] != "."]
