"""Mean average precision and accuracy, over the labels that are known."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from ...datasets.dataset import DataSet, Examples
from ...datasets.formats.attribute_table import UNKNOWN
from ...datasets.names import match_names
from ...inference.network import Network
from ..answers import answered

Figures = dict[str, dict[str, Any]]


@dataclass
class AttributeFindings:
    dataset: DataSet
    split: str
    examples: Examples
    scores: dict[int, np.ndarray]
    """By the data's column, for the attributes that the model has."""

    def headline(self) -> dict[str, Any]:
        return _means(self._figures(self.scores))

    def metrics(self) -> dict[str, Any]:
        training = self.dataset.splits.get("train", self.examples).labels
        majority = (training == 1).sum(0) > (training == 0).sum(0)
        ours = self._figures(self.scores)
        guessed = self._figures(
            {column: np.full(len(self.examples), float(majority[column])) for column in self.scores}
        )
        each = {name: part | {"baseline_accuracy": guessed[name]["accuracy"]} for name, part in ours.items()}
        place = {"task": "attributes", "split": self.split, "pictures": len(self.examples)}
        return (
            place
            | _means(ours)
            | {"baseline": {"name": "the majority answer"} | _means(guessed), "per_attribute": each}
        )

    def _figures(self, scores: dict[int, np.ndarray]) -> Figures:
        figures = {}
        for column, given in scores.items():
            labels = self.examples.labels[:, column]
            given, truth = given[labels != UNKNOWN], labels[labels != UNKNOWN] == 1
            figures[self.dataset.classes[column]] = {
                "AP": average_precision(truth, given),
                "accuracy": float(((given >= 0.5) == truth).mean()) if len(truth) else None,
                "positives": int(truth.sum()),
                "labelled": len(truth),
            }
        return figures


def average_precision(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """As scikit-learn's: equal scores are one step of the curve. None without a positive and a negative."""
    if truth.all() or not truth.any():
        return None
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = truth[order].cumsum()[ends]
    return float(np.diff(hits, prepend=0) @ (hits / (ends + 1)) / hits[-1])


def find_attributes(network: Network, head: str, dataset: DataSet, split: str) -> AttributeFindings:
    places, examples = match_names(dataset.classes, network.description.heads[head].classes), dataset.splits[split]
    rows = ((index, scores) for index, (scores,) in answered(network, head, examples.sources()))
    read, scores = map(np.array, zip(*rows, strict=True))
    by_column = {column: scores[:, place] for column, place in enumerate(places) if place >= 0}
    return AttributeFindings(dataset, split, examples.take(read), by_column)


def _means(figures: Figures) -> dict[str, Any]:
    def mean(key: str) -> float | None:
        defined = [part[key] for part in figures.values() if part[key] is not None]
        return fmean(defined) if defined else None

    return {"mean_AP": mean("AP"), "accuracy": mean("accuracy")}
