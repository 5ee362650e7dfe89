"""Names splits, keeps them apart, and makes a validation split by content where there is none."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..inference.pictures import PictureError, read_picture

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
THUMBNAIL_SIDE, OUTLINE_SIDE = 32, 16
NEAREST_COMPARED = 16
# The next three are in units of a thumbnail's own contrast.
BAND_WIDTH = 0.25
NEAR_MEAN_SQUARE = 0.04
NEAR_LARGEST_GAP = 0.35
# From this many pictures on, a validation share outside these bounds means that they all look much alike.
ENOUGH_TO_JUDGE, USABLE_SHARES = 50, (0.04, 0.45)


class Division(NamedTuple):
    train: np.ndarray
    validation: np.ndarray
    stable: bool
    """False where the pictures were too few or too alike for the fixed rule."""


def split_named_in(names: Iterable[str]) -> str:
    """The split that the first telling name stands for, as `valid` and `instances_val2017.json` do for `val`."""
    words = (word for name in names for word in reversed(re.findall("[a-z]+", name.lower())))
    return next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), UNSPLIT)


def split_of_folder(root: Path) -> str:
    """The split of a folder that is one of a set's splits, such as `valid` beside `train`."""

    def named(folder: Path) -> str:
        return SPLIT_WORDS.get(folder.name.lower().rstrip("0123456789"), UNSPLIT)

    return named(root) if named(root) != UNSPLIT and "train" in map(named, root.parent.iterdir()) else UNSPLIT


def also_in(paths: Sequence[Path], others: Sequence[Path]) -> list[bool]:
    """Which of `paths` have the same bytes as one of `others`. Only files of equal size are opened."""
    by_size = defaultdict(set)
    for other in others:
        by_size[other.stat().st_size].add(other)
    digests: dict[Path, bytes] = {}

    def digest(path: Path) -> bytes:
        if path not in digests:
            digests[path] = hashlib.sha256(path.read_bytes()).digest()
        return digests[path]

    return [any(digest(path) == digest(other) for other in by_size.get(path.stat().st_size, ())) for path in paths]


def split_by_content(paths: Sequence[Path]) -> Division:
    """Masks of the training and the validation pictures.

    A picture's side is a smooth function of its own thumbnail, so no other picture can move it and look-alikes
    mostly share it. A validation picture that still looks like a training picture is in neither mask.
    """
    with ThreadPoolExecutor() as pool:
        thumbnails = np.stack(list(pool.map(_thumbnail, paths)))
    # Fixed for good: a change here would move pictures across users' splits.
    direction = np.frombuffer(hashlib.shake_128(b"validation").digest(OUTLINE_SIDE**2), np.uint8) - 127.5
    position = _outlines(thumbnails) @ direction / np.linalg.norm(direction) / BAND_WIDTH + 0.5
    chosen = position % 1 < VALIDATION_SHARE
    validation = _unlike_the_rest(thumbnails, chosen)
    balanced = len(paths) < ENOUGH_TO_JUDGE or USABLE_SHARES[0] < chosen.mean() < USABLE_SHARES[1]
    if balanced and validation.any() and not chosen.all():
        return Division(~chosen, validation, stable=True)
    chosen = position <= np.quantile(position, VALIDATION_SHARE)
    chosen |= _resemble(thumbnails, thumbnails[chosen])
    return Division(~chosen, _unlike_the_rest(thumbnails, chosen), stable=False)


def _thumbnail(path: Path) -> np.ndarray:
    try:
        picture, _ = read_picture(path, at_least=4 * THUMBNAIL_SIDE)
    except PictureError:  # it is named and skipped when its pixels are wanted
        return np.zeros((THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.float32)
    grey = np.asarray(picture.convert("F").resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR))
    return (grey - grey.mean()) / max(grey.std(), 2)


def _outlines(thumbnails: np.ndarray) -> np.ndarray:
    """Thumbnails halved, as rows."""
    return thumbnails.reshape(-1, OUTLINE_SIDE, 2, OUTLINE_SIDE, 2).mean((2, 4)).reshape(-1, OUTLINE_SIDE**2)


def _unlike_the_rest(thumbnails: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    unlike = chosen.copy()
    unlike[chosen] = ~_resemble(thumbnails[chosen], thumbnails[~chosen])
    return unlike


def _resemble(thumbnails: np.ndarray, others: np.ndarray) -> np.ndarray:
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
