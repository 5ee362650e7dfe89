"""Probabilities of geographic cells, and the place that they point to."""

from dataclasses import dataclass
from typing import Any

from .classes import Classes
from .numbers import best_scores


@dataclass(frozen=True)
class Cell:
    token: str
    score: float


@dataclass(frozen=True)
class Location:
    lat: float
    lon: float


@dataclass(frozen=True)
class Place:
    location: Location
    cells: list[Cell]


class Places(Classes):
    name, tensors = "place", ("scores", "location")  # type: ignore[assignment]

    def part(self, head: Any, answer: Any, top: int | None, least: float) -> Place:
        cells = [Cell(*pair) for pair in best_scores(head, answer, top, least)]
        return Place(Location(*answer[1].astype(float).round(5).tolist()), cells)

    def as_json(self, part: Place) -> dict[str, Any]:
        return {"location": vars(part.location), "cells": list(map(vars, part.cells))}

    def summary(self, part: Place, most: int) -> str:
        return f"{part.location.lat:.4f}, {part.location.lon:.4f}"
