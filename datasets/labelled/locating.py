"""Finds the pictures of a folder, and those that a table names."""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from ...files import scan, shared_start
from ...inference.pictures import is_picture
from ...messages import UserError, some_of
from ..notes import NoLabels
from ..splits import UNSPLIT, split_named_in

# In a longer table, a sample shows whether the names are paths.
LOOKED_UP = 50_000


def pictures_by_folder(root: Path) -> dict[tuple[str, ...], list[str]]:
    """The pictures below `root`, by the names of the folders that lead to them."""
    found = {}
    for folder, names in scan(root):
        if pictures := [f"{folder}{os.sep}{name}" for name in names if is_picture(name)]:
            found[Path(folder).relative_to(root).parts] = pictures
    return found


def locate(names: np.ndarray, splits: np.ndarray, root: Path, table: Path) -> np.ndarray:
    """A name may be a path from `root`, a dead path, or a bare name with or without its suffix."""
    prefix = f"{root}{os.sep}"
    paths = np.array([name if name[:1] == "/" else prefix + name for name in names.tolist()], object)
    sample = range(0, len(paths), 1 + len(paths) // LOOKED_UP)
    missing = [index for index in sample if not os.path.isfile(paths[index])]  # noqa: PTH113 - Path is slow
    if not missing:
        return paths
    by_stem = defaultdict(list)
    for pictures in pictures_by_folder(root).values():
        for picture in pictures:
            by_stem[_stem(picture)].append(picture)
    found = len(sample) - len(missing)
    for index in missing if len(sample) == len(paths) else range(len(paths)):
        name = names[index].replace("\\", "/")
        if candidates := by_stem.get(_stem(name)):
            paths[index] = candidates[0] if len(candidates) == 1 else _closest(name, splits[index], candidates, table)
            found += 1
    if not found:
        raise NoLabels(
            f"None of the pictures that {table} names, such as {names[0]}, is in {root}. "
            "Give their folder with --pictures."
        )
    return paths


def _stem(name: str) -> str:
    name = name[max(name.rfind("/"), name.rfind(os.sep)) + 1 :].lower()
    return name[: name.rfind(".")] if is_picture(name) else name


def _closest(name: str, split: str, candidates: list[str], table: Path) -> str:
    wanted = Path(name.lower())

    def fit(candidate: str) -> tuple[int, bool, bool]:
        path = Path(candidate.lower())
        shared = shared_start(path.parent.parts[::-1], wanted.parent.parts[::-1])
        return (
            shared,
            split != UNSPLIT and split_named_in(path.parent.parts[::-1]) == split,
            path.name == wanted.name,
        )

    best = max(map(fit, candidates))
    fitting = [candidate for candidate in candidates if fit(candidate) == best]
    if len(fitting) > 1:
        raise UserError(f"{table} names {name}, which could be {some_of(fitting)}. Add its folder.")
    return fitting[0]
