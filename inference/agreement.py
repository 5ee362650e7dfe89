"""How far two models give the same answers. It needs no labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .description import HeadDescription
from .overlaps import overlaps
from .results import Boxes

MATCH_IOU = 0.5


def agreement(head: HeadDescription, first: Sequence[Any], second: Sequence[Any]) -> float:
    """From 0 to 1: the share of equal best classes, cells, yes-or-no answers or boxes, or the mean cosine."""
    if head.task == "detect":
        return box_agreement(first, second, head.threshold, head.threshold)
    ours, theirs = (np.stack([answer[0] for answer in answers]) for answers in (first, second))
    if head.task == "embed":
        return float((ours * theirs).sum(1).mean().clip(0, 1))
    same = (ours >= 0.5) == (theirs >= 0.5) if head.task == "attributes" else ours.argmax(1) == theirs.argmax(1)
    return float(same.mean())


def box_agreement(first: Sequence[Boxes], second: Sequence[Boxes], first_least: float, second_least: float) -> float:
    """The share of both sides' reported boxes that the other side reports too."""
    matched = []
    for ours, theirs in zip(first, second, strict=True):
        ours, theirs = ours.where(ours.scores >= first_least), theirs.where(theirs.scores >= second_least)
        same = _same_class_overlaps(ours, theirs) >= MATCH_IOU
        matched += np.concatenate([same.any(0), same.any(1)]).tolist()
    return float(np.mean(matched)) if matched else 1.0


def drift(head: HeadDescription, first: Sequence[Any], second: Sequence[Any]) -> float:
    """The mean change in scores, which shows what a handful of pictures would hide from `agreement`."""
    if head.task == "detect":
        changes = np.concatenate([_box_changes(*pair) for pair in zip(first, second, strict=True)])
        return float(changes[:, 0].sum() / max(changes[:, 1].sum(), 1e-9))
    gaps = np.stack([ours[0] - theirs[0] for ours, theirs in zip(first, second, strict=True)])
    if head.task == "embed":
        return float(np.linalg.norm(gaps, axis=1).mean() / 2)
    return float(np.abs(gaps).mean() if head.task == "attributes" else np.abs(gaps).sum(1).mean() / 2)


def _box_changes(ours: Boxes, theirs: Boxes) -> np.ndarray:
    """For the best boxes of `ours`, rows of how much of its score each has lost to its closest match, and the score."""
    ours = ours.where(slice(100))
    ours = ours.where(ours.scores >= ours.scores.max(initial=0) / 4)
    fit = _same_class_overlaps(ours, theirs) * (1 - np.abs(ours.scores[:, None] - theirs.scores))
    return np.column_stack([(1 - fit.max(1, initial=0)) * ours.scores, ours.scores])


def _same_class_overlaps(first: Boxes, second: Boxes) -> np.ndarray:
    return overlaps(first.corners[:, None], second.corners) * (first.labels[:, None] == second.labels)
