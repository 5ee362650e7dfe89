"""The automatic validation split: whole groups where the classes allow it, and else the end of a clip."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from ..messages import some_of
from .dataset import DataSet, Division
from .groups import find_groups, natural_order, typical_distances
from .likeness import content_positions, resemble, thumbnails_of

VALIDATION_SHARE, GAP_SHARE = 0.2, 0.05
# A class's share in val is left as it falls within the first bounds. Whole groups must bring it within the second.
GOOD_SHARES, USABLE_SHARES = (0.1, 0.35), (0.05, 0.6)
# Of a larger set, only some runs of neighbours are decoded and divided.
MOST_DIVIDED, SAMPLED, RUN, CLASS_RUN = 20_000, 5000, 250, 5
# Below this typical distance, pictures show one scene.
ONE_SCENE = 0.15


def hold_out(dataset: DataSet[Any], trained: np.ndarray | None = None) -> Division:
    """Pictures that `trained` marks stay in training, unless that leaves too few others."""
    from scipy.sparse import csc_array

    pool = dataset.splits["train"]
    order = natural_order(pool.files.tolist())
    rows, strata = dataset.kind.strata(pool.labels[order])
    # The whole set is the last stratum.
    whole = max(len(dataset.classes), strata.max(initial=-1) + 1)
    entries = np.concatenate([rows, np.arange(len(pool))]), np.concatenate([strata, np.full(len(pool), whole)])
    shown = csc_array((np.ones(len(entries[0]), bool), entries))
    sample = _sample(shown)
    files, shown = pool.files[order[sample]].tolist(), shown[sample].astype(np.int32)
    thumbnails = thumbnails_of(files, dataset.bit_depth)
    groups = find_groups(files, thumbnails, _class_sizes(shown))
    # What lies next to a picture that was not decoded may go on there.
    open_ends = np.isin(sample + 1, sample, invert=True) & (sample + 1 < len(pool))
    open_ends |= np.isin(sample - 1, sample, invert=True) & (sample > 0)
    seen = np.zeros(len(sample), bool) if trained is None else trained[order[sample]]
    too_few_new = seen.mean() > 1 - USABLE_SHARES[0]
    barred = np.isin(groups, groups[open_ends | (seen & ~too_few_new)])
    lots = np.where(barred, np.inf, content_positions(thumbnails)[groups] % 1)
    if shown.sum(0)[:-1].max(initial=0) < 2:  # no class can be on both sides
        shown = shown[:, [whole]]
        whole = 0
    held = _whole_groups(groups, shown, lots)
    cut, gap, strained = _ends_of_clips(groups, shown, held, seen & ~too_few_new)
    held = _without_copies(held, cut, ~held & ~gap, thumbnails, shown, gap)
    train, validation = np.ones(len(pool), bool), np.zeros(len(pool), bool)
    train[order[sample]], validation[order[sample]] = ~held & ~gap, held
    rule = "with bursts and clips kept together" + f", from a sample of {len(sample):,}" * (len(sample) < len(pool))
    names = [dataset.classes[stratum % len(dataset.classes)] for stratum in strained if stratum != whole]
    if strained:
        caveat = (
            f"The pictures{f' of {some_of(dict.fromkeys(names))}' if names else ''} are mostly one clip or scene, "
            "so val is its end, after a gap. The score says how the model does there, and flatters it elsewhere. "
            "Add pictures from another day or place."
        )
    elif len(sample) > 2 and np.median(typical_distances(thumbnails)) < ONE_SCENE:
        caveat = "The pictures all show one scene, so the score says little about any other."
    else:
        caveat = ""
    if too_few_new:
        caveat += " The starting model was trained on the pictures of val, which flatters the score."
    return Division(train, validation, rule, caveat.strip())


def _sample(shown: Any) -> np.ndarray:
    """All places in the order, or evenly spaced runs of them and the last few of each class."""
    count = shown.shape[0]
    if count <= MOST_DIVIDED:
        return np.arange(count)
    runs = [np.arange(start, start + RUN) for start in np.linspace(0, count - RUN, SAMPLED // RUN).astype(int)]
    shown.sort_indices()
    lasts = [shown.indices[max(start, end - CLASS_RUN) : end] for start, end in pairwise(shown.indptr)]
    return np.unique(np.concatenate(runs + lasts))


def _members(shown: Any, stratum: int) -> np.ndarray:
    return np.sort(shown.indices[shown.indptr[stratum] : shown.indptr[stratum + 1]])


def _class_sizes(shown: Any) -> np.ndarray:
    """For each picture, the size of the rarest class that it shows."""
    sizes, totals = np.zeros(shown.shape[0], int), shown.sum(0)
    for stratum in np.argsort(-totals):
        sizes[_members(shown, stratum)] = totals[stratum]
    return sizes


def _is_balanced(held: int, total: int) -> bool:
    """Rounding may take a small class past the bounds. A class of one picture belongs in training."""
    return min(total - 1, GOOD_SHARES[0] * total) <= held <= max(total > 1, GOOD_SHARES[1] * total)


def _whole_groups(groups: np.ndarray, shown: Any, lots: np.ndarray) -> np.ndarray:
    """A group's side follows from its lot. Then groups change sides for each class whose share is off, rarest first."""
    from scipy.sparse import csr_array

    sizes = csr_array((np.ones(len(groups), np.int32), (groups, np.arange(len(groups)))), (len(groups),) * 2) @ shown
    sizes, chosen, totals = sizes.tocsr(), lots < VALIDATION_SHARE, shown.sum(0)
    held = chosen.astype(int) @ sizes

    def move(group: int, stratum: int) -> None:
        """Only if that brings this class closer to its share, and leaves every class on the sides that it is on."""
        own = slice(sizes.indptr[group], sizes.indptr[group + 1])
        strata, change = sizes.indices[own], sizes.data[own] * (-1 if chosen[group] else 1)
        after, total, place = held[strata] + change, totals[strata], np.flatnonzero(strata == stratum)[0]
        miss = [abs(count - VALIDATION_SHARE * totals[stratum]) for count in (held[stratum], after[place])]
        if change[0] > 0:
            harms = after > np.minimum(total - 1, np.maximum(1, USABLE_SHARES[1] * total))
        else:  # a class that lies mostly in val must leave it first
            mostly_held = held[stratum] > USABLE_SHARES[1] * totals[stratum]
            harms = (after == 0) & ~mostly_held
        if (miss[1] < miss[0] or held[stratum] in (0, totals[stratum])) and not harms.any():
            held[strata], chosen[group] = after, not chosen[group]

    for leaving in (True, False):
        for stratum in np.argsort(totals, kind="stable"):
            if not _is_balanced(held[stratum], totals[stratum]):
                own = np.unique(groups[_members(shown, stratum)])
                own = own[np.isfinite(lots[own]) & (chosen[own] == leaving)]
                # Pictures that look much alike have like lots, so the order is by the lots' last digits.
                for group in own[np.argsort(lots[own] * 1e4 % 1, kind="stable")]:
                    if (held[stratum] > VALIDATION_SHARE * totals[stratum]) == leaving:
                        move(group, stratum)
    return chosen[groups]


def _ends_of_clips(
    groups: np.ndarray, shown: Any, held: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Moves the end of a group into `held` for each class that whole groups could not divide.

    Returns masks of those pictures and of the gaps beside them, and those classes.
    """
    cut, reach, strained = np.zeros(len(groups), bool), np.zeros(len(groups), int), []
    totals = shown.sum(0)
    for stratum in [*np.argsort(-totals[:-1], kind="stable"), len(totals) - 1]:
        members = _members(shown, stratum)
        count = held[members].sum()
        if len(members) < 2 or min(len(members) - 1, math.ceil(USABLE_SHARES[0] * len(members))) <= count < len(
            members
        ):
            continue
        own = members[groups[members] == np.bincount(groups[members]).argmax()]
        end = own[-max(1, round(VALIDATION_SHARE * len(own))) :]
        if len(own) < 2 or seen[end].all():
            continue
        held[own] = cut[own] = False
        held[end] = cut[end] = ~seen[end]
        reach[end] = round(GAP_SHARE * len(own))
        strained.append(int(stratum))
    gap = np.zeros(len(groups), bool)
    for index in np.flatnonzero(cut):
        near = slice(max(0, index - reach[index]), index + reach[index] + 1)
        gap[near] |= groups[near] == groups[index]
    return cut, gap & ~held, strained


def _without_copies(
    held: np.ndarray, cut: np.ndarray, train: np.ndarray, thumbnails: np.ndarray, shown: Any, gap: np.ndarray
) -> np.ndarray:
    """Moves a clip's end into `gap` where it repeats training pictures, unless that takes most of a class's val."""
    copies = np.zeros(len(held), bool)
    copies[cut] = resemble(thumbnails[cut], thumbnails[train])
    hard_hit = 2 * (copies.astype(int) @ shown) > held.astype(int) @ shown
    known = {thumbnail.tobytes() for thumbnail in thumbnails[train]} if hard_hit.any() else set()
    for index in np.flatnonzero(copies & (shown @ hard_hit.astype(int) > 0)):
        copies[index] = thumbnails[index].tobytes() in known
    gap |= copies
    return held & ~copies
