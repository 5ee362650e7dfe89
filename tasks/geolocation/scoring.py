"""The paper's five distance thresholds and the median error, beside the best constant guess."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...datasets.dataset import DataSet, Examples
from ...datasets.sphere import EARTH_KM, distances_km, unit_vectors
from ...inference.description import HeadDescription
from ...inference.network import Network
from ..answers import answered

THRESHOLDS_KM = (1, 25, 200, 750, 2500)
SAMPLED_PHOTOS = 3000


@dataclass
class PlaceFindings:
    dataset: DataSet
    split: str
    head: HeadDescription
    examples: Examples
    guesses: np.ndarray

    @property
    def errors_km(self) -> np.ndarray:
        return distances_km(self.examples.labels, self.guesses)

    def headline(self) -> dict[str, Any]:
        return _figures([self.errors_km] * (len(THRESHOLDS_KM) + 1))

    def metrics(self) -> dict[str, Any]:
        splits = self.dataset.splits
        # A val that was cut from the training photos is still among those known before the test.
        known = ["train", "val"] if self.split == "test" and self.dataset.held_out else ["train"]
        guesses = constant_guesses(np.concatenate([splits.get(split, self.examples).labels for split in known]))
        baseline = _figures([distances_km(self.examples.labels, guess) for guess in guesses])
        place = {
            "task": "geolocate",
            "split": self.split,
            "pictures": len(self.examples),
            "cells": len(self.head.classes),
        }
        return place | self.headline() | {"baseline": {"name": "the best constant guess"} | baseline}


def constant_guesses(places: np.ndarray) -> np.ndarray:
    """For each threshold the photo with the most others that near, and last the one with the least median distance."""
    places = places[:: 1 + len(places) // (SAMPLED_PHOTOS + 1)]
    cosines = unit_vectors(places) @ unit_vectors(places).T
    best = [(cosines >= np.cos(km / EARTH_KM)).sum(1).argmax() for km in THRESHOLDS_KM]
    return places[[*best, np.median(cosines, 1).argmax()]]


def find_places(network: Network, head: str, dataset: DataSet, split: str) -> PlaceFindings:
    examples = dataset.splits[split]
    rows = ((index, place.tolist()) for index, (_, place) in answered(network, head, examples.sources()))
    read, guesses = map(np.array, zip(*rows, strict=True))
    return PlaceFindings(dataset, split, network.description.heads[head], examples.take(read), guesses)


def _figures(errors: list[np.ndarray]) -> dict[str, Any]:
    within = {f"within_{km}km": float((part <= km).mean()) for km, part in zip(THRESHOLDS_KM, errors, strict=False)}
    return within | {"median_km": float(np.median(errors[-1]))}
