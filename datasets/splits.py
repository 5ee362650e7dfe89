"""Names splits, keeps them apart, and makes a validation split by content where there is none."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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
THUMBNAIL_SIDE = 16
# The next three are in units of a thumbnail's own contrast.
BAND_WIDTH = 0.25
NEAR_MEAN_SQUARE = 0.02
NEAR_LARGEST_GAP = 0.6


def split_named_in(names: Iterable[str]) -> str:
    """The split that the first telling name stands for, as `valid` and `instances_val2017.json` do for `val`."""
    words = (word for name in names for word in reversed(re.findall("[a-z]+", name.lower())))
    return next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), UNSPLIT)


def split_of_folder(root: Path) -> str:
    """The split of a data set that is itself one split's folder, such as `chess/valid`."""
    return SPLIT_WORDS.get(root.name.lower().rstrip("0123456789"), UNSPLIT)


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


def split_by_content(paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the training and the validation pictures.

    A picture's side is a smooth function of its own thumbnail, so no other picture can move it and look-alikes
    almost always share it. A validation picture that still looks like a training picture is in neither mask.
    """
    with ThreadPoolExecutor() as pool:
        thumbnails = np.stack(list(pool.map(_thumbnail, paths)))
    # Fixed for good: a change here would move pictures across users' splits.
    direction = np.frombuffer(hashlib.shake_128(b"validation").digest(THUMBNAIL_SIDE**2), np.uint8) - 127.5
    position = (thumbnails @ direction / np.linalg.norm(direction) / BAND_WIDTH + 0.5) % 1
    chosen = position < VALIDATION_SHARE
    validation = chosen.copy()
    validation[chosen] = ~_resemble(thumbnails[chosen], thumbnails[~chosen])
    if validation.any() and not chosen.all():
        return ~chosen, validation
    # So few pictures that the rule left a side empty: hold out one of them, with its look-alikes.
    validation[:] = False
    validation[position.argmin()] = True
    while (grown := _resemble(thumbnails, thumbnails[validation]) | validation).sum() > validation.sum():
        validation = grown
    return ~validation, validation


def _thumbnail(path: Path) -> np.ndarray:
    try:
        picture, _ = read_picture(path, at_least=8 * THUMBNAIL_SIDE)
    except PictureError:  # it is named and skipped when its pixels are wanted
        return np.zeros(THUMBNAIL_SIDE**2, np.float32)
    grey = np.asarray(picture.convert("F").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR)).ravel()
    return (grey - grey.mean()) / max(grey.std(), 2)


def _resemble(thumbnails: np.ndarray, others: np.ndarray) -> np.ndarray:
    found = np.zeros(len(thumbnails), bool)
    energy = np.square(others).sum(1)
    for start in range(0, len(thumbnails), 256):
        block = thumbnails[start : start + 256]
        distances = np.square(block).sum(1)[:, None] + energy - 2 * block @ others.T
        for row, near in enumerate(distances < NEAR_MEAN_SQUARE * THUMBNAIL_SIDE**2):
            found[start + row] = (np.abs(others[near] - block[row]).max(1) < NEAR_LARGEST_GAP).any()
    return found
