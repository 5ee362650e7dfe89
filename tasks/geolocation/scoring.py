"""The paper's five distance thresholds and the median error, beside the best constant guess."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...datasets.dataset import DataSet
from ...datasets.sphere import EARTH_KM, distances_km, unit_vectors
from ...inference.description import HeadDescription
from ..task import Findings

THRESHOLDS_KM = (1, 25, 200, 750, 2500)
SAMPLED_PHOTOS = 3000


class PlaceFindings(Findings):
    @classmethod
    def keeper(cls, head: HeadDescription, dataset: DataSet[Any]) -> Callable[[Any, Any], Any]:
        return lambda answer, label: answer[1].tolist()

    @property
    def errors_km(self) -> np.ndarray:
        return distances_km(self.examples.labels, np.array(self.answers))

    def headline(self) -> dict[str, Any]:
        return _figures([self.errors_km] * (len(THRESHOLDS_KM) + 1))

    def details(self) -> dict[str, Any]:
        splits = self.dataset.splits
        # A val that was cut from the training photos is still among those known before the test.
        known = ["train", "val"] if self.split == "test" and self.dataset.held_out else ["train"]
        guesses = constant_guesses(np.concatenate([splits.get(split, self.examples).labels for split in known]))
        baseline = _figures([distances_km(self.examples.labels, guess) for guess in guesses])
        return {"cells": len(self.head.classes), "baseline": {"name": "the best constant guess"} | baseline}


def constant_guesses(places: np.ndarray) -> np.ndarray:
    """For each threshold the photo with the most others that near, and last the one with the least median distance."""
    places = places[:: 1 + len(places) // (SAMPLED_PHOTOS + 1)]
    cosines = unit_vectors(places) @ unit_vectors(places).T
    best = [(cosines >= np.cos(km / EARTH_KM)).sum(1).argmax() for km in THRESHOLDS_KM]
    return places[[*best, np.median(cosines, 1).argmax()]]


def _figures(errors: list[np.ndarray]) -> dict[str, Any]:
    within = {f"within_{km}km": float((part <= km).mean()) for km, part in zip(THRESHOLDS_KM, errors, strict=False)}
    return within | {"median_km": float(np.median(errors[-1]))}
