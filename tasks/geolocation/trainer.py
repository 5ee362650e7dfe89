"""Trains a geolocation model."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial import KDTree
from torch import Tensor

from ...datasets.sphere import EARTH_KM, unit_vectors
from ...engine.plan import FirstFit, Plan
from ...inference.description import HeadDescription
from ...messages import counted, say
from ..evaluator import HeadEvaluator
from ..linear.targets import ViewTargets
from ..linear.trainer import GENTLE, LinearTrainer
from ..trainer import Job
from .cells import partition
from .head import GeolocationHead
from .report import place_sections

# A target falls off over half the way to the neighbouring cell, within these bounds.
SMOOTHING_KM = (0.05, 75)
# Where pictures tell little about places, trusting them less scores better.
CAUTIOUS = {"the head alone, trusted a third as much": 1 / 3, "the cells' sizes alone": 0.0}


class GeolocationTrainer(LinearTrainer):
    def plan(self, job: Job) -> Plan:
        job, cache = job.checked()
        places = job.dataset.splits["train"].labels
        cells = partition(places, job.options.most_photos, job.options.least_photos)
        say(f"{counted(len(cells.tokens), 'cell')} hold {cells.counts.sum() / len(places):.0%} of the training photos.")
        outputs = HeadDescription(job.task.name, cells.tokens, centres=cells.centres.tolist())
        plan, model = self.plan_for(job, cache, outputs, self.recipe(job)), job.start.model
        sizes = torch.from_numpy(np.log(cells.counts / cells.counts.mean())).float()
        centres = unit_vectors(cells.centres)
        neighbour_km = EARTH_KM * KDTree(centres).query(centres, [2])[0][:, 0]
        smoothing_km = torch.from_numpy((neighbour_km / 2).clip(*SMOOTHING_KM))
        if job.start.origin != "random" and not isinstance(job.trained, self.head):
            model.head(job.name).get_parameter("linear.bias").data.copy_(sizes)

        def shares(indices: list[int]) -> Tensor:
            """Of each cell. A photo in a dropped cell trains the nearest ones."""
            cosines = torch.from_numpy(unit_vectors(places[indices])) @ torch.from_numpy(centres).T
            km = EARTH_KM * cosines.clamp(-1, 1).acos()
            return (-km / smoothing_km[km.argmin(1), None]).softmax(1).float()

        def with_cautious(own: Plan) -> FirstFit:
            candidates, finished = plan.first_fit(own)
            for name, trust in CAUTIOUS.items() if finished or candidates else ():
                candidates = candidates | {name: copy.deepcopy(model)}
                weight, bias = candidates[name].head(job.name).get_submodule("linear").parameters()
                weight.data.mul_(trust)
                bias.data.lerp_(sizes.to(bias), 1 - trust)
            return FirstFit(candidates, finished)

        assert isinstance(plan.targets, ViewTargets)
        targets = replace(plan.targets, wanted=shares)
        return replace(plan, targets=targets, evaluator=PlaceEvaluator(job), first_fit=with_cautious)


class PlaceEvaluator(HeadEvaluator):
    def choose(self, found: dict[str, Any]) -> tuple[str, str, dict[str, float]]:
        """By the errors' logarithms, which suit a city and the world. A cautious one wins unless clearly behind."""
        logs = {name: np.log(own.errors_km + SMOOTHING_KM[0]) for name, own in found.items()}
        best = min(logs, key=lambda name: logs[name].mean())
        gaps = {name: logs[name] - logs[best] for name in reversed(CAUTIOUS) if name in logs}
        chosen = next((name for name, gap in gaps.items() if gap.mean() <= gap.std() / len(gap) ** 0.5), best)
        return chosen, "geometric mean error in km", {name: float(np.exp(own.mean())) for name, own in logs.items()}


TRAINER = GeolocationTrainer(GeolocationHead, GENTLE, F.cross_entropy, 1000, place_sections)
