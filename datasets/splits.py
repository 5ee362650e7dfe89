"""Names splits, keeps them apart, and makes a validation split where there is none."""

import os
import re
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..messages import UserError
from ..options import FilePath
from .likeness import File, also_in, content_positions, resemble, thumbnails_of
from .notes import Notes

UNSPLIT = "unsplit"
SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
VALIDATION_SHARE = 0.2
BY_CONTENT = (
    f"No validation split was given, so about {VALIDATION_SHARE:.0%} of the pictures are held out as val, "
    "chosen by their content"
)
# From this many pictures on, a validation share outside these bounds means that they all look much alike.
ENOUGH_TO_JUDGE, USABLE_SHARES = 50, (0.04, 0.45)
# Of a larger set, only a sample of this size is decoded and divided.
MOST_DIVIDED = 20_000
# In a larger set, a training picture is known as a held-out one by its path alone.
MOST_COMPARED = 200_000


class Division(NamedTuple):
    train: np.ndarray
    validation: np.ndarray
    stable: bool
    """False where the pictures were too few or too alike for the fixed rule."""


def data_path(data: FilePath, flag: str = "--data") -> Path:
    path = Path(os.path.normpath(Path(data).absolute()))
    if not path.exists():
        raise UserError(f"{flag} {data} does not exist.")
    return path


def split_named_in(names: Iterable[str]) -> str:
    """The split that the first telling name stands for, as `valid` and `instances_val2017.json` do for `val`."""
    words = (word for name in names for word in reversed(re.findall("[a-z]+", name.lower())))
    return next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), UNSPLIT)


def split_of_folder(root: Path) -> str:
    """The split of a folder that is one of a set's splits, such as `valid` beside `train`."""

    def named(folder: Path) -> str:
        return SPLIT_WORDS.get(folder.name.lower().rstrip("0123456789"), UNSPLIT)

    return named(root) if named(root) != UNSPLIT and "train" in map(named, root.parent.iterdir()) else UNSPLIT


def settle_splits(
    files: np.ndarray,
    named: np.ndarray,
    root: Path,
    notes: Notes,
    divide: Callable[[np.ndarray], Division] | None = None,
    *,
    hold_out: bool = True,
    sampling: bool = True,
) -> tuple[dict[str, np.ndarray], bool]:
    """The indices of train, val and test, with no picture of one in another, and whether val was made here.

    `divide` splits the training indices where there is no val. By default that is done by content. Without
    `sampling`, even a large set is compared and divided in full.
    """

    def short(indices: np.ndarray) -> Iterable[str]:
        return (str(file).removeprefix(f"{root}{os.sep}") for file in files[indices])

    train = np.concatenate([np.flatnonzero(named == "train"), np.flatnonzero(named == UNSPLIT)])
    held_out = {split: np.flatnonzero(named == split) for split in ("val", "test")}
    for split, indices in held_out.items():
        repeated = _repeated(files[train], files[indices], sampling)
        if len(train) and repeated.all():
            notes.add("Splits that repeat all training pictures, not used", split)
            held_out[split] = indices[:0]
            continue
        notes.add_each(f"Training pictures that are also in {split}, not trained on", short(train[repeated]))
        train = train[~repeated]
    made = hold_out and len(train) > 1 and not len(held_out["val"])
    if made:
        if divide:
            in_train, in_val, stable = divide(train)
        elif sampling and len(train) > MOST_DIVIDED:
            in_train, in_val, stable = _split_a_sample(files[train], root, notes)
        else:
            in_train, in_val, stable = split_by_content(files[train].tolist())
        notes.add("Sets too small or too uniform for a fixed split, which may change as they grow", root, not stable)
        fate = (
            "Photos taken at a held-out spot, not trained on"
            if divide
            else "Near-duplicates of training pictures, kept out of val"
        )
        notes.add_each(fate, short(train[~(in_train | in_val)]))
        train, held_out["val"] = train[in_train], train[in_val]
    return {split: indices for split, indices in ({"train": train} | held_out).items() if len(indices)}, made


def _repeated(files: np.ndarray, others: np.ndarray, sampling: bool = True) -> np.ndarray:
    if len(files) <= MOST_COMPARED or not sampling:
        return np.array(also_in(files.tolist(), others.tolist()), bool)
    return np.fromiter(map(set(others.tolist()).__contains__, files.tolist()), bool)


def _split_a_sample(files: np.ndarray, root: Path, notes: Notes) -> Division:
    notes.add(
        f"Sets of over {MOST_DIVIDED:,} pictures, whose val is a fifth of a sample and changes as they grow", root
    )
    lots = np.array([zlib.crc32(os.fsencode(file)[len(os.fsencode(root)) :]) for file in files.tolist()])
    sample = np.sort(np.argsort(lots, kind="stable")[: MOST_DIVIDED // 4])
    train, validation = np.ones(len(files), bool), np.zeros(len(files), bool)
    train[sample], validation[sample], stable = split_by_content(files[sample].tolist())
    return Division(train & ~_repeated(files, files[validation]), validation, stable)


def split_by_content(paths: list[File]) -> Division:
    """Masks of the training and the validation pictures.

    A picture's side is a smooth function of its own thumbnail, so no other picture can move it and look-alikes
    mostly share it. A validation picture that still looks like a training picture is in neither mask.
    """
    thumbnails = thumbnails_of(paths)
    position = content_positions(thumbnails)
    chosen = position % 1 < VALIDATION_SHARE
    validation = _unlike_the_rest(thumbnails, chosen)
    balanced = len(paths) < ENOUGH_TO_JUDGE or USABLE_SHARES[0] < chosen.mean() < USABLE_SHARES[1]
    if balanced and validation.any() and not chosen.all():
        return Division(~chosen, validation, stable=True)
    chosen = position <= np.quantile(position, VALIDATION_SHARE)
    chosen |= resemble(thumbnails, thumbnails[chosen])
    return Division(~chosen, _unlike_the_rest(thumbnails, chosen), stable=False)


def _unlike_the_rest(thumbnails: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    unlike = chosen.copy()
    unlike[chosen] = ~resemble(thumbnails[chosen], thumbnails[~chosen])
    return unlike
