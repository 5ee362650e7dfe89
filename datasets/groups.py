"""Finds the pictures that must stay on one side of a split: copies, bursts and the frames of a clip."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from .index import folder_of, spelling, stem_of
from .likeness import distances, look_alikes, nearest, outlines

# Distances are 2 for unrelated pictures. Neighbours in a folder's order are one scene below the first figure, or below
# the second times the set's typical distance. Any two pictures are one scene below the third times that.
NEXT_FRAME, NEXT_OF_TYPICAL, ANY_OF_TYPICAL = 0.15, 0.2, 0.04
# Pictures that are numbered under one name are a clip if they follow each other more closely than this share of pairs.
CLIP_QUANTILE, LEAST_FRAMES, LARGEST_CLIP_SHARE = 0.05, 5, 1 / 3
CUT = 0.8
CLIP_WORD = re.compile(r"frame|clip|video|burst|(?<![a-z])(mov|mp4|avi|mkv|webm|vid)(?![a-z])")
# Roboflow names each augmented copy NAME_jpg.rf.HASH.
COPY_MARK = re.compile(r"(_(jpe?g|png|bmp|webp))*\.rf\.[0-9a-f]{20,}$")
Pairs = list[tuple[int, int]]


def natural_order(files: Sequence[str]) -> np.ndarray:
    """By folder and name, with `2` before `10`."""
    keys = [(folder_of(file), re.sub(r"\d+", lambda number: number[0].zfill(12), stem_of(file))) for file in files]
    return np.array(sorted(range(len(files)), key=keys.__getitem__), int)


def series_of(file: str) -> tuple[str, str]:
    """The folder and the name, less its last number. A name such as clip3_# holds in any folder."""
    name = re.sub(r"\d+(\D*)$", r"#\1", COPY_MARK.sub("", spelling(stem_of(file))))
    return "" if re.search(r"\d", name) else folder_of(file), name


def typical_distances(thumbnails: np.ndarray) -> np.ndarray:
    """Of many pairs of different pictures."""
    first, offset = np.random.default_rng(0).integers([[0], [1]], max(2, len(thumbnails)), (2, 4000))
    rows = outlines(thumbnails)
    return distances(rows[first % len(rows)], rows[(first + offset) % len(rows)])


def find_groups(files: Sequence[str], thumbnails: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """For each of the files, which are in order, the first of its group. `class_sizes` is that of each one's class."""
    from scipy.sparse import coo_array, csgraph

    rows, usual = outlines(thumbnails), typical_distances(thumbnails)
    typical, steps = np.median(usual), distances(rows[:-1], rows[1:])
    series, copies = defaultdict(list), defaultdict(list)
    for index, file in enumerate(files):
        series[series_of(file)].append(index)
        if COPY_MARK.search(stem := stem_of(file)):
            copies[folder_of(file), COPY_MARK.sub("", stem)].append(index)
    links: Pairs = [*look_alikes(thumbnails), *nearest(rows, ANY_OF_TYPICAL * typical)]
    links += [pair for members in copies.values() for pair in itertools.pairwise(members)]
    long_series = np.full(len(files), -1)
    for (_, name), members in series.items():
        own_steps = distances(rows[members[:-1]], rows[members[1:]])
        is_long = len(members) >= LEAST_FRAMES
        follows = is_long and np.median(own_steps) < np.quantile(usual, CLIP_QUANTILE)
        # IMG_1 to IMG_900 may hold many bursts, so a series that is much of its class must be called a clip.
        if CLIP_WORD.search(name) or (follows and len(members) <= LARGEST_CLIP_SHARE * class_sizes[members[0]]):
            links += itertools.pairwise(members)
        elif is_long and np.median(own_steps) < NEXT_FRAME:  # frames, which only a cut sets apart
            links += itertools.compress(itertools.pairwise(members), own_steps < CUT)
        long_series[members] = members[0] if is_long else -1
    for index in np.flatnonzero(steps < max(NEXT_FRAME, NEXT_OF_TYPICAL * typical)).tolist():
        # Two clips from one camera look alike, and are still two.
        apart = len({*long_series[index : index + 2]} - {-1}) > 1 and steps[index] > NEXT_OF_TYPICAL * typical
        if folder_of(files[index]) == folder_of(files[index + 1]) and not apart:
            links.append((index, index + 1))
    graph = coo_array((np.ones(len(links), bool), np.array(links, int).reshape(-1, 2).T), (len(files),) * 2)
    components = csgraph.connected_components(graph, directed=False)[1]
    _, first, groups = np.unique(components, return_index=True, return_inverse=True)
    return first[groups]
