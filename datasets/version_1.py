"""The automatic split of format version 1. Its runs resume on it, and its models were trained on it."""

import os
import zlib
from typing import Any

import numpy as np

from .dataset import DataSet, Division
from .likeness import also_in, content_positions, resemble, thumbnails_of

SHARE, ENOUGH_TO_JUDGE, USABLE_SHARES = 0.2, 50, (0.04, 0.45)
MOST_DIVIDED, SAMPLED, MOST_COMPARED = 20_000, 5000, 200_000
RULE = "by the rule of format version 1, which can put frames of one clip on both sides"


def version_1_split(dataset: DataSet[Any]) -> Division:
    files = dataset.splits["train"].files
    if len(files) <= MOST_DIVIDED or dataset.kind.one_row_a_picture:
        return Division(*_by_content(files), RULE)
    lots = [zlib.crc32(os.fsencode(file)[len(os.fsencode(dataset.root)) :]) for file in files.tolist()]
    sample = np.sort(np.argsort(lots, kind="stable")[:SAMPLED])
    train, validation = np.ones(len(files), bool), np.zeros(len(files), bool)
    train[sample], validation[sample] = _by_content(files[sample])
    held_out = files[validation].tolist()
    few = len(files) <= MOST_COMPARED
    repeated = also_in(files.tolist(), held_out) if few else [*map({*held_out}.__contains__, files)]
    return Division(train & ~np.array(repeated), validation, RULE)


def _by_content(files: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    thumbnails = thumbnails_of(files.tolist(), bit_depth=16)

    def unlike_the_rest(chosen: np.ndarray) -> np.ndarray:
        unlike = chosen.copy()
        unlike[chosen] = ~resemble(thumbnails[chosen], thumbnails[~chosen])
        return unlike

    position = content_positions(thumbnails)
    validation = unlike_the_rest(chosen := position % 1 < SHARE)
    balanced = len(files) < ENOUGH_TO_JUDGE or USABLE_SHARES[0] < chosen.mean() < USABLE_SHARES[1]
    if balanced and validation.any() and not chosen.all():
        return ~chosen, validation
    chosen = position <= np.quantile(position, SHARE)
    chosen |= resemble(thumbnails, thumbnails[chosen])
    return ~chosen, unlike_the_rest(chosen)
