"""The student of a teacher that answers for a picture as a whole."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from ...datasets.dataset import DataSet, examples_of
from ...engine import distributed
from ...engine.history import Row
from ...engine.model import Model
from ...engine.network import TorchNetwork
from ...engine.plan import FirstFit, Outcome, Plan
from ...inference.description import HeadDescription
from ...inference.timing import median_ms
from ...messages import UserError, say
from ...options import DistillOptions
from ...teachers.teacher import Teacher
from ..evaluator import HeadEvaluator
from ..goals import Planner, Reader
from ..linear.head import Layout
from ..linear.trainer import LinearTrainer
from ..task import Task, answered
from ..trainer import Job
from .comparison import compared
from .student_data import read_pictures, read_truth, unlabelled_rest
from .targets import ASKED_AT_ONCE, TeacherTargets

# By default the teacher gets about this share of a timed run, or of the epochs.
TEACHER_SHARE, LEAST_VIEWS, MOST_VIEWS = 0.35, 3, 16
AGREEMENT_PICTURES, QUICK_PICTURES = 2000, 64


def read_for_views(
    teacher: Teacher, task: Task, reader: Reader, options: DistillOptions
) -> tuple[DataSet[Any], Planner]:
    faces = options.face_crop is not False if teacher.head.dimensions else None
    truth = None if teacher.head.dimensions else read_truth(teacher, task, reader)
    if not truth:
        pairs = (
            reader.labels(task.labels, options.pairs_data, pictures=None, face_crop=faces)
            if options.pairs_data
            else None
        )
        return reader.divided(read_pictures(reader, faces)), partial(_plan, teacher, pairs, [])
    rest = unlabelled_rest(truth, reader)
    if rest and "train" not in truth.splits and "val" in truth.splits:  # only the held-out pictures have labels
        splits = {"train": examples_of(rest), "val": examples_of(truth.splits["val"].files)}
        return replace(read_pictures(reader), splits=splits), partial(_plan, teacher, truth, [])
    return truth, partial(_plan, teacher, truth, rest)


def _plan(teacher: Teacher, truth: DataSet[Any] | None, rest: list[str], job: Job) -> Plan:
    trainer, options, taught = job.task.trainer, job.options, teacher.head
    assert isinstance(trainer, LinearTrainer)
    if trainer.head.softmax and len(taught.classes) < 2:
        raise UserError("A classifier needs at least two --classes.")
    options.note_unused(["temperature"] * (not trainer.head.softmax), "the teacher's outputs are not alternatives")
    if truth:
        job.task.check_classes(taught, truth)
    else:
        say("No labels fit the teacher, so the student is scored by its agreement with it.")
    if not truth or truth.pairs is not None:
        options.note_unused(["unlabelled", "crop_to_box"], "no labels are read")
    is_truth = truth is job.dataset
    job, cache = job.checked(len(rest), teacher.network.description.resolution)
    recipe = trainer.recipe(job)
    if options.recipe != "paper":
        recipe = replace(recipe, effort=2 * recipe.effort)
    plan = trainer.plan_for(
        job, cache, taught, replace(recipe, weight_decay=recipe.weight_decay * trainer.student_decay)
    )
    pictures, loss = [*plan.pictures, *rest], partial(trainer.student_loss, temperature=options.temperature)
    own: dict[str, Any] = vars(plan.targets) | {"pictures": pictures, "loss": loss, "mult_adds": teacher.mult_adds or 0}
    targets = TeacherTargets(**own, teacher=teacher, views=options.views, logarithms=trainer.head.softmax)
    if options.views is None:
        targets.views = _affordable_views(targets)

    def first_fit(own: Plan) -> FirstFit:
        """No label chooses among candidates."""
        others = {"undistilled": _plain_features(job, trainer)} if truth and taught.dimensions else {}
        return FirstFit(others, plan.first_fit(own).finished)

    evaluator = ViewEvaluator(job, rest, teacher=teacher, truth=job.dataset if is_truth else truth)
    return replace(plan, pictures=pictures, targets=targets, evaluator=evaluator, first_fit=first_fit)


def _affordable_views(targets: TeacherTargets) -> int:
    """Too few fixed views would be learnt by heart, so the student then gets random ones."""
    recipe, pictures, side = targets.recipe, len(targets.pictures), targets.teacher.network.description.resolution
    passes: float = recipe.passes(pictures)
    if recipe.minutes:
        milliseconds = median_ms(lambda: targets.ask(np.zeros((ASKED_AT_ONCE, side, side, 3), np.uint8)), least_runs=1)
        passes = 60_000 * recipe.minutes * ASKED_AT_ONCE / distributed.largest(milliseconds)[0] / pictures
    views = min(MOST_VIEWS, round(TEACHER_SHARE * passes))
    return views if views >= LEAST_VIEWS else 1


def _plain_features(job: Job, trainer: LinearTrainer) -> Model:
    """The starting backbone's own pooled features as an embedding."""
    model = job.start.model
    plain, channels = Model(model.backbone, model.resolution), model.backbone.channels[32]
    head = trainer.head.giving(
        HeadDescription(job.task.name, [], dimensions=channels), model.backbone, Layout(False, {32: 1})
    )
    head.take_rows(torch.eye(channels), torch.zeros(channels), torch.arange(channels))
    plain.set_head(job.name, head.to(model.device))
    return plain.for_inference()


@dataclass(kw_only=True)
class ViewEvaluator(HeadEvaluator):
    teacher: Teacher
    truth: DataSet[Any] | None
    _answers: dict[object, Any] = field(default_factory=dict)

    def _agreement(self, model: Model, most: int) -> float | None:
        sources, name = self.job.dataset.splits["val"].sample(most).sources(), self.job.name
        new = [source for source in sources if source not in self._answers]
        self._answers |= {
            new[index]: answer for index, answer in answered(self.teacher.network, self.teacher.name, new)
        }
        sources = [source for source in sources if source in self._answers]
        ours = [answer for _, answer in answered(TorchNetwork(model, heads=[name]), name, sources)]
        return self.teacher.head.kind.agreement(ours, [self._answers[source] for source in sources], (0, 0))

    def validate(self, model: Model) -> Row:
        return {"val_agreement": self._agreement(model, QUICK_PICTURES)}

    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        self.record(model)
        return partial(self._outcome, model, candidates)

    def _outcome(self, model: Model, candidates: dict[str, Model]) -> Outcome:
        job, remarks, others = self.job, ["No split and no label chose the weights."], {}
        metrics = {"task": job.task.name, "split": "val", "pictures": len(job.dataset.splits["val"])}
        sections = []
        if self.truth:
            scorer, split = (
                HeadEvaluator(replace(job, dataset=self.truth)),
                "val" if "val" in self.truth.splits else "test",
            )
            scored = scorer.outcome(model, remarks, scorer.score(model, split))
            metrics, remarks, sections = scored.metrics, scored.remarks, scored.sections
            others = {name: scorer.score(own, split).headline() for name, own in candidates.items()}
            others["teacher"] = job.task.score(self.teacher.network, self.teacher.name, self.truth, split).headline()
        agreed = self._agreement(model, AGREEMENT_PICTURES)
        outcome = Outcome(
            "", metrics, remarks, sections, job.dataset.remarks(), self.samples(model), {"val_agreement": agreed}
        )
        return compared(outcome, job, model, self.teacher, agreed, others)
