"""Trains a classifier."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...datasets.cache import Stored
from ...datasets.dataset import DataSet
from ...datasets.demo.singles import write_class_demo
from ...datasets.names import imagenet_names
from ...engine.model import Model
from ...engine.recipe import Recipe
from ...engine.starting import Start
from ...messages import UserError, counted, say
from ...options import ClassifyOptions
from ..pooled.head import Layout, PooledHead
from ..pooled.objective import PooledObjective
from ..pooled.trainer import PooledTrainer
from ..trainer import Outcome
from .head import ClassifierHead
from .noisy import FIRST_STAGE_SHARE, TwoStageObjective, read_noisy, tolerant_loss

LABEL_SMOOTHING = 0.1
# Where every class is known already, there is little to learn and much to forget.
KNOWN_LR_SHARE = 0.02


class ClassifierTrainer(PooledTrainer[ClassifyOptions]):
    task = "classify"
    _untouched: Model | None = None
    _knows_imagenet = False

    def write_demo(self, root: Path) -> None:
        write_class_demo(root)

    def read(self, data: Path, side: int) -> DataSet:
        dataset = self.read_data(self.task, data)
        if len(dataset.classes) < 2:
            raise UserError(f"{data} has the one class {dataset.classes[0]}. A classifier needs at least two.")
        noisy = read_noisy(self.options.pretrain_on, dataset) if self.options.pretrain_on else None
        dataset = self.checked(dataset, side, len(noisy or ()))
        self._noisy = noisy or dataset.splits["train"].take(slice(0))
        self._labels = torch.from_numpy(np.concatenate([dataset.splits["train"].labels, self._noisy.labels]))
        self._log_counts = self._labels.bincount(minlength=len(dataset.classes)).clamp(min=1e-6).log()
        if noisy:
            self.fingerprint += replace(dataset, splits={"noisy": noisy}).fingerprint(by_content=False)
            say(
                f"The first {FIRST_STAGE_SHARE:.0%} of the run also has {counted(len(noisy), 'picture')} "
                "from --pretrain-on."
            )
        return dataset

    def new_head(self, start: Start, layout: Layout) -> PooledHead:
        return ClassifierHead(start.model.backbone, self.dataset.classes, *layout, self.dataset.wordnet_ids)

    def layout(self, start: Start) -> Layout:
        layout = super().layout(start)
        if self.options.recipe == "paper" and not (start.frozen or self.joint):
            start.model.resize = "crop"
        return layout._replace(top=layout.top or bool((self._imagenet_places(start) >= 0).any()))

    def _imagenet_places(self, start: Start) -> Tensor:
        has_rows = start.classifier is not None and start.classifier.weight is not None
        places = {id: place for place, id in enumerate(imagenet_names())} if has_rows else {}
        return torch.tensor([places.get(self.dataset.wordnet_ids.get(name, ""), -1) for name in self.dataset.classes])

    def start_rows(self, start: Start) -> None:
        super().start_rows(start)
        places = self._imagenet_places(start)
        if (places >= 0).any():
            assert start.classifier and start.classifier.weight is not None and start.classifier.bias is not None
            self.head.take_rows(start.classifier.weight, start.classifier.bias, places)
            self.known, self._knows_imagenet = places >= 0, True
            say(
                f"The pretrained classifier knows {counted(int(self.known.sum()), 'class')}, which start from its rows."
            )

    def default_recipe(self, start: Start) -> Recipe:
        recipe = super().default_recipe(start)
        return replace(recipe, lr=KNOWN_LR_SHARE * recipe.lr) if self._knows_imagenet and self.known.all() else recipe

    def training_pictures(self) -> list[Stored]:
        return [*self.dataset.sources("train"), *self._noisy.sources()]

    def new_objective(self, *arguments: Any) -> PooledObjective:
        return TwoStageObjective(*arguments, len(self.dataset.splits["train"]))  # type: ignore[call-arg]

    def prepare(self, start: Start) -> bool:
        if self.known.any():
            self._untouched = copy.deepcopy(start.model)
        return super().prepare(start)

    def targets(self, indices: list[int]) -> Tensor:
        """Rows of a label, and 1 where it may be wrong."""
        return torch.stack([self._labels[indices], torch.tensor(indices) >= len(self.dataset.splits["train"])], 1)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        labels, doubtful = targets.unbind(1)
        smoothing = LABEL_SMOOTHING * (self.options.recipe != "paper" and not self._knows_imagenet)
        if self._knows_imagenet:  # its rows take every class as equally likely, which the set's counts must not undo
            outputs = outputs + self._log_counts.to(outputs.device)
        plain = F.cross_entropy(outputs, labels, label_smoothing=smoothing, reduction="none")
        return (tolerant_loss(outputs, labels).where(doubtful > 0, plain) if len(self._noisy) else plain).mean()

    def add_baselines(self, scores: dict[str, dict[str, Any]]) -> None:
        for split, part in scores.items() if self._untouched else ():
            assert self._untouched
            start = self.find(self._untouched, split).headline()
            if start["top1"] > part["baseline"]["top1"]:
                part["baseline"] = {"name": "the starting classifier"} | start

    def conclude(self, model: Model) -> Outcome:
        outcome = super().conclude(model)
        if self._knows_imagenet:
            outcome.remarks.append(
                "These scores are flattered: the classes are ImageNet's, as Stanford Dogs' are, so the pretrained "
                "weights have probably seen the held-out pictures."
            )
        return outcome
