"""Mean average precision and accuracy, over the labels that are known."""

from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from ...datasets.formats.attribute_table import UNKNOWN
from ..task import Findings, class_places

Figures = dict[str, dict[str, Any]]


class AttributeFindings(Findings):
    @cached_property
    def scores(self) -> dict[int, np.ndarray]:
        """By the data's column, for the attributes that the model has."""
        table, places = np.array(self.answers), class_places(self.head, self.dataset)
        return {column: table[:, place] for column, place in enumerate(places) if place >= 0}

    def headline(self) -> dict[str, Any]:
        return _means(self._figures(self.scores))

    def details(self) -> dict[str, Any]:
        training = self.dataset.splits.get("train", self.examples).labels
        majority = (training == 1).sum(0) > (training == 0).sum(0)
        ours = self._figures(self.scores)
        guessed = self._figures({column: np.full(len(self.examples), 1.0 * majority[column]) for column in self.scores})
        each = {name: part | {"baseline_accuracy": guessed[name]["accuracy"]} for name, part in ours.items()}
        return {"baseline": {"name": "the majority answer"} | _means(guessed), "per_attribute": each}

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


def _means(figures: Figures) -> dict[str, Any]:
    def mean(key: str) -> float | None:
        defined = [part[key] for part in figures.values() if part[key] is not None]
        return fmean(defined) if defined else None

    return {"mean_AP": mean("AP"), "accuracy": mean("accuracy")}
