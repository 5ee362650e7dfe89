"""Trains a geolocation model."""

import copy
import math
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial import KDTree
from torch import Tensor

from ...datasets.demo.singles import write_place_demo
from ...datasets.sphere import EARTH_KM, unit_vectors
from ...engine.starting import Start
from ...messages import counted, say
from ...options import GeolocateOptions
from ..pooled.head import Layout, PooledHead
from ..pooled.trainer import HEAD_ALONE, PooledTrainer
from .cells import partition
from .head import GeolocationHead
from .scoring import THRESHOLDS_KM

# A target falls off over half the way to the neighbouring cell, within these bounds.
SMOOTHING_KM = (0.05, 75)
# Where pictures tell little about places, trusting them less scores better.
CAUTIOUS = {"the head alone, trusted a third as much": 1 / 3, "the cells' sizes alone": 0.0}


class GeolocationTrainer(PooledTrainer[GeolocateOptions]):
    task = "geolocate"
    merit_name = "mean share within the thresholds"

    def write_demo(self, root: Path) -> None:
        write_place_demo(root)

    def new_head(self, start: Start, layout: Layout) -> PooledHead:
        places = self.dataset.splits["train"].labels
        self._cells = cells = partition(places, self.options.most_photos, self.options.least_photos)
        say(f"{counted(len(cells.tokens), 'cell')} hold {cells.counts.sum() / len(places):.0%} of the training photos.")
        self._centres = unit_vectors(cells.centres)
        neighbours = KDTree(self._centres).query(self._centres, [2])[0][:, 0]
        self._smoothing_km = (EARTH_KM * neighbours / 2).clip(*SMOOTHING_KM)
        return GeolocationHead(
            start.model.backbone, dict(zip(cells.tokens, cells.centres.tolist(), strict=True)), *layout
        )

    @torch.no_grad()
    def start_rows(self, start: Start) -> None:
        super().start_rows(start)
        self.head.linear.bias.copy_(self._log_sizes())

    def _log_sizes(self) -> Tensor:
        return torch.from_numpy(np.log(self._cells.counts / self._cells.counts.mean())).to(self.head.centre)

    def prepare(self, start: Start) -> bool:
        finished = super().prepare(start)
        for name, trust in CAUTIOUS.items() if finished or HEAD_ALONE in self.candidates else ():
            self.candidates[name] = cautious = copy.deepcopy(start.model)
            linear = cautious.head(self.name).get_submodule("linear")
            with torch.no_grad():
                linear.get_parameter("weight").mul_(trust)
                linear.get_parameter("bias").lerp_(self._log_sizes(), 1 - trust)
        return finished

    def targets(self, indices: list[int]) -> Tensor:
        """Each cell's share. A photo in a dropped cell trains the nearest ones."""
        cosines = (
            torch.from_numpy(unit_vectors(self.dataset.splits["train"].labels[indices]))
            @ torch.from_numpy(self._centres).T
        )
        km = EARTH_KM * cosines.clamp(-1, 1).acos()
        return (-km / torch.from_numpy(self._smoothing_km)[km.argmin(1), None]).softmax(1).float()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(outputs, targets)

    def merit(self, scores: dict[str, Any]) -> float:
        return fmean(scores[f"within_{km}km"] for km in THRESHOLDS_KM)

    def choose(self, merits: dict[str, float]) -> str:
        """A cautious candidate wins unless it is clearly behind."""
        best = super().choose(merits)
        error = math.sqrt(merits[best] * (1 - merits[best]) / len(self.dataset.splits["val"]))
        return next((name for name in reversed(CAUTIOUS) if merits.get(name, -1) > merits[best] - error), best)
