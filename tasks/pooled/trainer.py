"""Trains a pooled head: first alone on frozen features, then with the backbone."""

import copy
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...datasets.cache import Stored
from ...datasets.dataset import DataSet
from ...datasets.names import match_names
from ...datasets.views import Cropping
from ...engine.history import Row
from ...engine.model import Model
from ...engine.network import TorchNetwork
from ...engine.recipe import Recipe, paper_recipe
from ...engine.starting import Start, adapt_recipe
from ...messages import counted, figure, say, some_of
from ..reporting import sample_files, sections
from ..scoring import METRICS, Findings, curve_points, find
from ..trainer import Outcome, SomeOptions, Trainer
from .head import PUBLISHED, Layout, PooledHead
from .objective import PooledObjective
from .probe import fit_head, frozen_features
from .styles import STYLES, Style

DEMO_MODEL, SCRATCH_LR = ("v4-small", 64), 4e-3
PAPER_RECIPE = paper_recipe(lr=0.045, batch_size=32)
PAPER_CROPPING = Cropping(least_area=0.35, colour=0)
QUICK_SCORE_PICTURES = 256
# The first fit takes at most this many pictures, this share of a timed run, and this many pictures times outputs.
PROBE_PICTURES, PROBE_TIME_SHARE, PROBE_WORK = 4000, 0.2, 1_500_000
# What two laptop cores do in a second. The fit's size must not depend on a clock, or a run could not be repeated.
MULT_ADDS_A_SECOND, DECODED_A_SECOND = 5e10, 1000
LEAST_PICTURES_AN_OUTPUT, STANDARDISING_PICTURES = 3, 256
FROZEN_FEATURE_BYTES = 1 << 30
FINE_TUNED, HEAD_ALONE = "the fine-tuned model", "the head alone on the frozen backbone"


class PooledTrainer(Trainer[SomeOptions]):
    dataset: DataSet
    objective: PooledObjective
    loss_is_a_mean_over_outputs = False
    merit_name = ""

    @property
    def style(self) -> Style:
        return STYLES[self.task]

    @abstractmethod
    def new_head(self, start: Start, layout: Layout) -> PooledHead: ...

    @abstractmethod
    def targets(self, indices: list[int]) -> Tensor: ...

    @abstractmethod
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor: ...

    def defaults(self) -> tuple[str, int]:
        backbone, resolution = DEMO_MODEL if self.options.is_demo else self.style[:2]
        return "v1" if self.options.recipe == "paper" else backbone, resolution

    def read(self, data: Path, side: int) -> DataSet:
        return self.checked(self.read_data(self.task, data), side)

    def set_up(self, start: Start, data: Path) -> None:
        model, options, paper = start.model, self.options, self.options.recipe == "paper"
        self.dataset = self.read(data, model.resolution)
        self._attach_head(start)
        self.recipe = adapt_recipe(PAPER_RECIPE if paper else self.default_recipe(start), start, options)
        cropping = PAPER_CROPPING if paper and self.task == "classify" else self.style.cropping
        cropping = replace(cropping, flip=bool(self.options.flip), colour=cropping.colour * options.colour)
        parts = self.cache, model.resolution, cropping, self.style.dropout, self.targets, self.loss, self.quick_score
        self.objective = self.new_objective(self.name, self.training_pictures(), *parts)
        self.candidates: dict[str, Model] = {}

    def new_objective(self, *arguments: Any) -> PooledObjective:
        return PooledObjective(*arguments)

    def training_pictures(self) -> list[Stored]:
        return list(self.dataset.sources("train"))

    def default_recipe(self, start: Start) -> Recipe:
        return replace(self.style.recipe, lr=SCRATCH_LR, effort=1) if start.origin == "random" else self.style.recipe

    def layout(self, start: Start) -> Layout:
        if self.options.recipe == "paper" and self.style.layout.top:
            return PUBLISHED
        # Pretrained top layers help where the backbone changes little. They would double the size of a joint model.
        has_top = bool(start.classifier and start.classifier.top) and not self.joint
        return self.style.layout._replace(top=self.style.layout.top and has_top).within(start.model.resolution)

    def _attach_head(self, start: Start) -> None:
        trained = start.model.heads.get(self.name)
        if trained is not None and trained.task != self.task:
            say(f"The head {self.name} starts afresh; only the backbone of {self.options.init} is kept.")
            trained = None
        assert trained is None or isinstance(trained, PooledHead)
        self.head = head = self.new_head(start, trained.layout if trained else self.layout(start))
        self.known = torch.zeros(head.linear.out_features, dtype=torch.bool)
        if head.top and start.classifier:
            head.top.load_state_dict(start.classifier.top)
        if trained:
            self._take_over(trained)
        elif start.origin != "random":
            self.start_rows(start)
        if head.top and start.origin != "random" and (start.frozen or self.options.recipe != "paper"):
            head.top.requires_grad_(False)
        start.model.set_head(self.name, head)

    def start_rows(self, start: Start) -> None:
        for parameter in self.head.linear.parameters():
            torch.nn.init.zeros_(parameter)

    def _take_over(self, trained: PooledHead) -> None:
        ours, theirs = self.head.description(), trained.description()
        places = torch.from_numpy(match_names(ours.classes, theirs.classes, ours.wordnet_ids, theirs.wordnet_ids))
        if ours.dimensions:
            places = torch.arange(ours.dimensions).where(torch.tensor(ours.dimensions == theirs.dimensions), -1)
        state = {name: value for name, value in trained.state_dict().items() if not name.startswith("linear.")}
        self.head.load_state_dict(state, strict=False)
        self.head.take_rows(trained.linear.weight, trained.linear.bias, places)
        self.known = places >= 0
        new = [name for name, known in zip(ours.classes, self.known, strict=False) if not known]
        say(f"Fine-tuning {self.name}. New outputs: {some_of(new, 20) or 'none'}.")

    def prepare(self, start: Start) -> bool:
        if start.origin == "random":
            return False
        model, head, pictures = start.model, self.head, len(self.objective.pictures)
        alone = start.frozen and not self.joint and 4 * pictures * sum(head.group_sizes) <= FROZEN_FEATURE_BYTES
        count = pictures if alone else self._probe_size(model)
        fits = count == pictures or count >= LEAST_PICTURES_AN_OUTPUT * len(self.known)
        if fits:
            rest = ", which is all that a frozen backbone needs" if alone else " first"
            say(f"Fitting the head on the features of {counted(count, 'picture')}{rest}.")
        sample = np.random.default_rng(0).permutation(pictures)[: count if fits else STANDARDISING_PICTURES]
        features, targets = frozen_features(model, self.objective, sample.tolist())
        head.standardise(features)
        if fits:
            terms = count * (len(self.known) if self.loss_is_a_mean_over_outputs else 1)
            fit_head(head, features, lambda outputs: terms * self.loss(outputs, targets), self.known)
            if not (alone or self.joint):
                self.candidates[HEAD_ALONE] = copy.deepcopy(model)
        return alone

    def _probe_size(self, model: Model) -> int:
        count = min(len(self.objective.pictures), PROBE_PICTURES, max(2000, PROBE_WORK // len(self.known)))
        if not self.options.minutes:
            return count
        seconds_each = self.mult_adds_to_start(model) / MULT_ADDS_A_SECOND + 1 / DECODED_A_SECOND
        return min(count, max(STANDARDISING_PICTURES, int(PROBE_TIME_SHARE * 60 * self.options.minutes / seconds_each)))

    def mult_adds_to_start(self, model: Model) -> int:
        """For each picture of the first fit."""
        return model.only([self.name]).cost().mult_adds.total()

    def find(self, model: Model, split: str, most: int | None = None) -> Findings:
        dataset = self.dataset.with_split(split, [split], most) if most else self.dataset
        return find(TorchNetwork(model, heads=[self.name]), self.name, dataset, split)

    def quick_score(self, model: Model) -> Row:
        return curve_points(self.task, self.find(model, "val", QUICK_SCORE_PICTURES).headline())

    def merit(self, scores: dict[str, Any]) -> float:
        """The one figure that candidates are compared by."""
        return scores[METRICS[self.task][0]] or 0

    def choose(self, merits: dict[str, float]) -> str:
        """Of equal candidates, the first."""
        return max(merits, key=merits.__getitem__)

    def settle(self, model: Model) -> None:
        """Fine-tuning must not end below what the frozen backbone gave."""
        models = {FINE_TUNED: model} | self.candidates
        found = {name: self.find(candidate, "val") for name, candidate in models.items()}
        self.compared = {name: findings.headline() for name, findings in found.items()}
        self.chosen = self.choose({name: self.merit(scores) for name, scores in self.compared.items()})
        self.validation = found[self.chosen]
        model.load_state_dict(models[self.chosen].state_dict())

    def conclude(self, model: Model) -> Outcome:
        findings = {"val": self.validation}
        if "test" in self.dataset.splits:
            findings["test"] = self.find(model, "test")
        scores = {split: found.metrics() for split, found in findings.items()}
        self.add_baselines(scores)
        metrics = scores["val"] | {"test": scores.get("test")}
        remark, main = "No split chose the weights.", self.merit_name or METRICS[self.task][0]
        if self.candidates:
            listed = "; ".join(f"{name} {figure(self.merit(part))}" for name, part in self.compared.items())
            remark = f"Val chose {self.chosen}, so its score is a little flattered ({main}: {listed})."
            metrics |= {"chosen": self.chosen, "candidates": self.compared}
        return Outcome(
            f"{self.task} on {'the demo set' if model.demo else self.dataset.root.name}",
            metrics,
            [remark],
            sections(self.task, scores, self.validation),
            self.dataset.remarks(),
            sample_files(TorchNetwork(model, heads=[self.name]), self.dataset.sources("val"), self.path),
            curve_points(self.task, self.compared[FINE_TUNED]),
        )

    def add_baselines(self, scores: dict[str, dict[str, Any]]) -> None:
        """A task may know a stronger baseline than its data gives."""
