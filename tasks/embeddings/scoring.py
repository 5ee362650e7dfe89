"""Face verification as LFW scores it."""

import math
from typing import Any

import numpy as np

from ..task import Findings

# A false-accept rate means little unless it allows this many false accepts.
LEAST_FALSE_ACCEPTS = 3


class PairFindings(Findings):
    def __init__(self, *fields: Any) -> None:
        super().__init__(*fields)
        files = self.dataset.splits[self.split].files
        vectors = dict(zip(self.examples.files, self.answers, strict=True))
        assert self.dataset.pairs is not None
        pairs = self.dataset.pairs[np.array([file in vectors for file in files])[self.dataset.pairs[:, :2]].all(1)]
        self.similarities = np.array([vectors[first] @ vectors[second] for first, second in files[pairs[:, :2]]])
        self.same, self.folds = pairs[:, 2] == 1, pairs[:, 3]

    def headline(self) -> dict[str, Any]:
        return verification(self.similarities, self.same, self.folds)

    def details(self) -> dict[str, Any]:
        baseline = {"name": "one answer for all", "accuracy": float(max(self.same.mean(), 1 - self.same.mean()))}
        return {"split": "pairs", "pairs": len(self.same), "baseline": baseline}


def verification(similarities: np.ndarray, same: np.ndarray, folds: np.ndarray) -> dict[str, Any]:
    """Each fold is judged at the threshold that is best on the others."""
    accuracies = []
    for own in (folds == fold for fold in np.unique(folds)):
        threshold = _best_threshold(similarities[~own], same[~own])
        accuracies.append(((similarities[own] > threshold) == same[own]).mean())
    strangers = np.sort(similarities[~same])[::-1]
    digits = math.floor(math.log10(max(len(strangers), 1) / LEAST_FALSE_ACCEPTS))
    accepted = similarities[same] > strangers[len(strangers) // 10**digits] if digits > 0 else None
    return {
        "accuracy": float(np.mean(accuracies)),
        "threshold": _best_threshold(similarities, same),
        "true_accept_rate": None if accepted is None else float(accepted.mean()),
        "false_accept_rate": None if accepted is None else 10.0**-digits,
    }


def _best_threshold(similarities: np.ndarray, same: np.ndarray) -> float:
    values = np.unique(similarities)
    cuts = np.concatenate([[-1.0], (values[1:] + values[:-1]) / 2, [1.0]])
    refused = [np.searchsorted(np.sort(similarities[kind]), cuts, "right") for kind in (~same, same)]
    return float(cuts[(refused[0] - refused[1]).argmax()])
