"""Scores for the cells, and the place that they point to."""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...backbone.contract import Backbone
from ...datasets.sphere import EARTH_KM, unit_vectors
from ...engine.model import Maps
from ...inference.description import HeadDescription
from ...sizes import Size
from ..linear.head import Layout, LinearHead
from .scoring import THRESHOLDS_KM

CANDIDATES = 32


class GeolocationHead(LinearHead):
    kind, task, output, softmax = "geolocation", "geolocate", "place", True
    places: Tensor
    vectors: Tensor

    def __init__(self, backbone: Backbone, cells: dict[str, list[float]], top: bool, grids: dict[int, int]) -> None:
        """`cells` gives each token's latitude and longitude."""
        super().__init__(backbone, list(cells), top, grids)
        self.cells = cells
        places = np.array(list(cells.values()), np.float64).reshape(len(cells), 2)
        self.register_buffer("places", torch.from_numpy(places).float(), persistent=False)
        self.register_buffer("vectors", torch.from_numpy(unit_vectors(places)).float(), persistent=False)

    @classmethod
    def giving(cls, outputs: HeadDescription, backbone: Backbone, layout: Layout) -> LinearHead:
        return cls(backbone, dict(zip(outputs.classes, map(list, outputs.centres), strict=True)), *layout)

    def settings(self) -> dict[str, Any]:
        return self.layout._asdict() | {"cells": self.cells}

    def description(self) -> HeadDescription:
        centres = [(lat, lon) for lat, lon in self.cells.values()]
        return HeadDescription(self.task, self.classes, centres=centres, output=self.output)

    def infer(self, maps: Maps, size: Size) -> tuple[Tensor, Tensor]:
        """Of the likeliest cells, the place is the one expected to be within the most thresholds of the truth.

        A region that is split into many cells would otherwise lose to one large, less likely cell.
        """
        scores = self(maps).softmax(1)
        own, best = scores.topk(min(CANDIDATES, len(self.cells)))
        # Indexing would be exported as GatherND, which OpenCV 4 lacks.
        cosines = (F.embedding(best, self.vectors)[:, :, None] * self.vectors).sum(3)  # (batch, candidates, cells)
        # Float32 cosines cannot tell 1 km, so a cell's own score stands for the first threshold.
        near = torch.stack([(cosines > math.cos(km / EARTH_KM)).float() for km in THRESHOLDS_KM[1:]]).sum(0)
        winner = (own + (near * scores[:, None]).sum(2)).argmax(1, keepdim=True)
        return scores, F.embedding(best.gather(1, winner), self.places).flatten(1)
