"""Trains the student of a classifier, or of a geolocation, attribute or embedding model."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...datasets.dataset import DataSet, examples_of
from ...datasets.likeness import unseen
from ...datasets.notes import NoLabels
from ...engine.history import Row
from ...engine.model import Model
from ...engine.network import TorchNetwork
from ...engine.recipe import Recipe
from ...engine.starting import Start
from ...inference.agreement import agreement
from ...inference.network import Network
from ...messages import UserError, say
from ...options import DistillOptions
from ..answers import answered
from ..attributes.head import AttributesHead
from ..classification.head import ClassifierHead
from ..embeddings.head import EmbeddingHead
from ..geolocation.head import GeolocationHead
from ..pooled.head import Layout, PooledHead
from ..pooled.objective import PooledObjective
from ..pooled.trainer import MULT_ADDS_A_SECOND, QUICK_SCORE_PICTURES, PooledTrainer
from ..reporting import sample_files, sections
from ..scoring import KINDS, check_classes, find, fits
from ..trainer import Outcome
from .objective import TeachingObjective
from .teacher import Teacher
from .teaching import DEMOS, chosen_outputs, compare, teacher_fingerprint

# By default the teacher gets about this share of a timed run, or of the epochs.
TEACHER_SHARE, MOST_VIEWS = 0.35, 16
AGREEMENT_PICTURES = 2000


class PooledStudent(PooledTrainer[DistillOptions]):
    _labelled: DataSet | None

    def __init__(self, options: DistillOptions, folder: Path, name: str | None, teacher: Teacher) -> None:
        super().__init__(options, folder, name)
        self.teacher, self.task = teacher, teacher.head.task
        self.loss_is_a_mean_over_outputs = self.task in ("attributes", "embed")
        chosen = chosen_outputs(teacher, options.classes)
        self._columns = chosen if options.classes else slice(None)
        self._teacher_answers: dict[object, tuple[np.ndarray]] = {}
        for flag, fitting in (("pairs_data", "embed"), ("framework", "detect"), ("teacher_threshold", "detect")):
            if getattr(options, flag) and self.task != fitting:
                raise UserError(f"--{flag.replace('_', '-')} is not for this teacher, whose task is {self.task}.")

    def write_demo(self, root: Path) -> None:
        DEMOS[self.task](root)

    def read(self, data: Path, side: int) -> DataSet:
        """Labels, where there are any for this teacher, give the splits and the scores."""
        options, dataset = self.options, None
        self._pairs = (
            self.read_data("embed", options.pairs_data, pictures=None, face_crop=options.face_crop is not False)
            if options.pairs_data
            else None
        )
        if self.task != "embed":
            try:
                dataset = self.read_data(self.task, data, face_crop=None, unlabelled="skip")
            except NoLabels:
                say("The data has no labels, so the student is scored by its agreement with the teacher.")
            if dataset and not fits(self.teacher.head, dataset):
                say("The data's labels are none of the teacher's, so they are not used.")
                dataset = None
        face_crop = options.face_crop is not False if self.task == "embed" else None
        pictures = self.read_data(None, data, face_crop=face_crop, hold_out=not dataset, crop_to_box=False)
        self._unlabelled = _not_in(dataset, pictures) if dataset else []
        side = max(side, self.teacher.network.description.resolution)
        if dataset and self._unlabelled and "train" not in dataset.splits and "val" in dataset.splits:
            held_out = dataset.splits["val"]  # only the held-out pictures have labels
            pictures = replace(
                pictures, splits={"train": examples_of(self._unlabelled), "val": examples_of(held_out.files)}
            )
            self._labelled, self._unlabelled = dataset, []
            dataset = self.checked(pictures, side)
        else:
            dataset = self.checked(dataset or pictures, side, len(self._unlabelled))
            self._labelled = dataset if dataset.kind is KINDS[self.task] else None
        self.fingerprint += teacher_fingerprint(options)
        return dataset

    def new_head(self, start: Start, layout: Layout) -> PooledHead:
        backbone, taught = start.model.backbone, self.teacher.head
        if self.task == "embed":
            return EmbeddingHead(backbone, taught.dimensions, *layout)
        if self.task == "geolocate":
            return GeolocationHead(backbone, dict(zip(taught.classes, map(list, taught.centres), strict=True)), *layout)
        names = np.array(taught.classes, object)[self._columns].tolist()
        if self.task == "attributes":
            return AttributesHead(backbone, names, *layout)
        return ClassifierHead(
            backbone, names, *layout, {name: taught.wordnet_ids[name] for name in names if name in taught.wordnet_ids}
        )

    def default_recipe(self, start: Start) -> Recipe:
        recipe = super().default_recipe(start)
        return replace(recipe, effort=2 * recipe.effort)

    def set_up(self, start: Start, data: Path) -> None:
        super().set_up(start, data)
        if self.task == "attributes":  # as in the paper, section 4.5
            self.recipe = replace(self.recipe, weight_decay=0)
        if self._labelled:
            check_classes(self.head.description(), self._labelled)

    def training_pictures(self) -> list[Any]:
        return self.dataset.sources("train") + list(self._unlabelled)

    def new_objective(self, *arguments: Any) -> PooledObjective:
        views = self._affordable_views() if self.options.views is None else self.options.views
        return TeachingObjective(*arguments, self.teacher, self._columns, views, self.options.seed)  # type: ignore[call-arg]

    def _affordable_views(self) -> int:
        """Reckoned from mult-adds, not from a clock, so that a resumed run has the same views."""
        pictures = len(self.training_pictures())
        passes: float = self.options.epochs or self.recipe.default_epochs(pictures)
        if self.options.minutes:
            passes = 60 * self.options.minutes * MULT_ADDS_A_SECOND / (self.teacher.mult_adds or 1e9) / pictures
        return min(MOST_VIEWS, max(1, round(TEACHER_SHARE * passes)))

    def mult_adds_to_start(self, model: Model) -> int:
        return super().mult_adds_to_start(model) + (self.teacher.mult_adds or 0)

    def prepare(self, start: Start) -> bool:
        if self._pairs:
            self._undistilled = _plain_features(start.model, self.name)
        finished = super().prepare(start)
        self.candidates.clear()  # labels choose nothing
        return finished

    def targets(self, indices: list[int]) -> Tensor:
        raise AssertionError("the objective asks the teacher")

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self.task == "attributes":
            return F.binary_cross_entropy_with_logits(outputs, targets)
        if self.task == "embed":  # scaled so that each number is about 1
            return F.mse_loss(outputs, targets * targets.shape[1] ** 0.5)
        heat = self.options.temperature
        student, teacher = (outputs / heat).log_softmax(1), (targets / heat).log_softmax(1)
        return heat**2 * F.kl_div(student, teacher, reduction="batchmean", log_target=True)

    def _agreement(self, model: Model, most: int) -> float:
        sources = self.dataset.with_split("val", ["val"], most).sources("val")
        new = [source for source in sources if source not in self._teacher_answers]
        for index, answer in answered(self.teacher.network, self.teacher.name, new):
            self._teacher_answers[new[index]] = (answer[0][self._columns],)
        sources = [source for source in sources if source in self._teacher_answers]
        ours = [answer for _, answer in answered(TorchNetwork(model, heads=[self.name]), self.name, sources)]
        return agreement(self.head.description(), ours, [self._teacher_answers[source] for source in sources])

    def quick_score(self, model: Model) -> Row:
        return {"val_agreement": self._agreement(model, QUICK_SCORE_PICTURES // 4)}

    def settle(self, model: Model) -> None:
        """There is no early stopping, and nothing else to choose."""

    def conclude(self, model: Model) -> Outcome:
        student, teacher, val = TorchNetwork(model, heads=[self.name]), self.teacher, self.dataset.sources("val")
        agreed = self._agreement(model, AGREEMENT_PICTURES)
        outcome = Outcome(
            f"A student of {Path(str(self.options.teacher)).name}",
            {"task": self.task, "split": "val", "pictures": len(val)},
            ["No split and no label chose the weights."],
            [],
            self.dataset.remarks(),
            sample_files(student, val, self.path),
            {"val_agreement": agreed},
        )
        others = {}
        if dataset := self._pairs or self._labelled:
            splits = ["test"] if self._pairs else [split for split in ("val", "test") if split in dataset.splits]
            findings = [find(student, self.name, dataset, split) for split in splits]
            scores = {part["split"]: part for part in (found.metrics() for found in findings)}
            outcome.metrics = next(iter(scores.values())) | {"test": scores.get("test")}
            outcome.sections = sections(self.task, scores, findings[0])
            others["teacher"] = find(_Limited(teacher, self._columns), teacher.name, dataset, splits[0]).headline()
            if self._pairs:
                others["undistilled"] = find(self._undistilled, self.name, dataset, "test").headline()
        compare(outcome, model.only([self.name]), teacher, agreed, others)
        return outcome


def _not_in(labelled: DataSet, pictures: DataSet) -> list[str]:
    """In a half-labelled folder, the rest is what the teacher is for."""
    listed = {file for part in labelled.splits.values() for file in part.files}
    rest = [file for file in pictures.splits["train"].files if file not in listed] if "train" in pictures.splits else []
    return unseen(rest, [file for split, part in labelled.splits.items() if split != "train" for file in part.files])


class _Limited(Network):
    """The teacher, with only the outputs that the student has."""

    def __init__(self, teacher: Teacher, columns: np.ndarray | slice) -> None:
        self._teacher, self._columns = teacher, columns
        self.description = copy.deepcopy(teacher.network.description)
        self.description.heads[teacher.name].classes = np.array(teacher.head.classes, object)[columns].tolist()

    def answer(self, pixels: np.ndarray) -> list[dict[str, Any]]:
        name = self._teacher.name
        return [{name: (own[name][0][self._columns], *own[name][1:])} for own in self._teacher.network.answer(pixels)]


@torch.no_grad()
def _plain_features(model: Model, name: str) -> Network:
    """The backbone's own pooled features as an embedding."""
    channels = model.backbone.channels[32]
    plain, head = Model(model.backbone, model.resolution), EmbeddingHead(model.backbone, channels, False, {32: 1})
    head.take_rows(torch.eye(channels), torch.zeros(channels), torch.arange(channels))
    plain.set_head(name, head.to(model.device))
    return TorchNetwork(plain)
