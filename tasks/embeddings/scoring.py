"""Face verification as LFW scores it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...datasets.dataset import DataSet
from ...inference.network import Network
from ..answers import answered

# A false-accept rate means little unless it allows this many false accepts.
LEAST_FALSE_ACCEPTS = 3


@dataclass
class PairFindings:
    pictures: int
    similarities: np.ndarray
    same: np.ndarray
    folds: np.ndarray

    def headline(self) -> dict[str, Any]:
        """Each fold is judged at the threshold that is best on the others."""
        accuracies = []
        for fold in np.unique(self.folds):
            own = self.folds == fold
            threshold = _best_threshold(self.similarities[~own], self.same[~own])
            accuracies.append(((self.similarities[own] > threshold) == self.same[own]).mean())
        return {"accuracy": float(np.mean(accuracies))}

    def metrics(self) -> dict[str, Any]:
        strangers = np.sort(self.similarities[~self.same])[::-1]
        digits = math.floor(math.log10(max(len(strangers), 1) / LEAST_FALSE_ACCEPTS))
        accepted = self.similarities[self.same] > strangers[len(strangers) // 10**digits] if digits > 0 else None
        return {
            "task": "embed",
            "split": "pairs",
            "pictures": self.pictures,
            "pairs": len(self.same),
            **self.headline(),
            "threshold": _best_threshold(self.similarities, self.same),
            "true_accept_rate": None if accepted is None else float(accepted.mean()),
            "false_accept_rate": None if accepted is None else 10.0**-digits,
            "baseline": {"name": "one answer for all", "accuracy": float(max(self.same.mean(), 1 - self.same.mean()))},
        }


def find_similarities(network: Network, head: str, dataset: DataSet, split: str) -> PairFindings:
    assert dataset.pairs is not None
    vectors = {index: vector for index, (vector,) in answered(network, head, dataset.sources(split))}
    pairs = np.array([pair for pair in dataset.pairs if pair[0] in vectors and pair[1] in vectors]).reshape(-1, 4)
    similarities = np.array([vectors[first] @ vectors[second] for first, second in pairs[:, :2]])
    return PairFindings(len(vectors), similarities, pairs[:, 2] == 1, pairs[:, 3])


def _best_threshold(similarities: np.ndarray, same: np.ndarray) -> float:
    values = np.unique(similarities)
    cuts = np.concatenate([[-1.0], (values[1:] + values[:-1]) / 2, [1.0]])
    refused = [np.searchsorted(np.sort(similarities[kind]), cuts, "right") for kind in (~same, same)]
    return float(cuts[(refused[0] - refused[1]).argmax()])
