"""The student of a teacher that answers for a picture as a whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from ...datasets.cache import Stored
from ...datasets.dataset import DataSet, examples_of
from ...engine import distributed
from ...engine.history import Row
from ...engine.model import Model
from ...engine.network import TorchNetwork
from ...engine.plan import FirstFit, Outcome, Plan
from ...inference.answering import answered
from ...inference.description import HeadDescription
from ...inference.timing import median_ms
from ...messages import UserError
from ...options import FilePath
from ...teachers.teacher import Teacher
from ..evaluator import HeadEvaluator
from ..linear.head import Layout
from ..linear.targets import ViewTargets
from ..linear.trainer import LinearTrainer
from ..trainer import Job
from .census import Census, picture_labels
from .comparison import compared
from .student import Student
from .targets import ASKED_AT_ONCE, TeacherTargets

# By default the teacher gets about this share of a timed run, or of the epochs.
TEACHER_SHARE, LEAST_VIEWS, MOST_VIEWS = 0.35, 3, 16
AGREEMENT_PICTURES, QUICK_PICTURES = 2000, 64


class ViewStudent(Student):
    unfit = "framework", "teacher_threshold", "proposals", "tiles"

    def read(self, data: FilePath) -> DataSet[Any]:
        if self.teacher.head.dimensions:
            faces, pairs = self.options.face_crop is not False, self.options.pairs_data
            self.truth = self.labels(pairs, self.task.labels, pictures=None, face_crop=faces) if pairs else None
            return self.divided(self.pictures(data, faces))
        if not (truth := self.read_truth(data)):
            return self.divided(self.pictures(data))
        self.truth, rest = truth, self.left_out(truth, data)
        if rest and "train" not in truth.splits and "val" in truth.splits:  # only the held-out pictures have labels
            splits = {"train": examples_of(rest), "val": examples_of(truth.splits["val"].files)}
            return replace(self.pictures(data), splits=splits)
        self.rest = rest
        return truth

    def taught(self, job: Job) -> Plan:
        job, plan = self.unlabelled_plan(job)
        trainer, options = job.task.trainer, job.options
        assert isinstance(trainer, LinearTrainer)
        own: dict[str, Any] = vars(plan.targets) | {
            "loss": partial(trainer.student_loss, temperature=options.temperature)
        }
        targets = TeacherTargets(**own, teacher=self.teacher, views=options.views, logarithms=trainer.head.softmax)
        targets.mult_adds = self.teacher.cost()["mult_adds"] or 0
        targets.views = _affordable_views(targets) if options.views is None else options.views
        return self.evaluated(replace(plan, targets=targets), job)

    def unlabelled_plan(self, job: Job, more: Sequence[Stored] = ()) -> tuple[Job, Plan]:
        """The task's plan for the teacher's outputs and for all pictures, with targets that are yet to be swapped."""
        trainer, options, teacher, is_truth = job.task.trainer, job.options, self.teacher, self.truth is job.dataset
        assert isinstance(trainer, LinearTrainer)
        if trainer.head.softmax and options.classes and len(teacher.head.classes) < 2:
            raise UserError("A classifier needs at least two --classes.")
        options.note_unused(["temperature"] * (not trainer.head.softmax), "the teacher's outputs are not alternatives")
        if self.truth:
            job.task.check_classes(teacher.head, self.truth)
        job, cache = job.checked(len(self.rest) + len(more), teacher.network.description.size.side)
        self.truth = job.dataset if is_truth else self.truth
        recipe, effort = trainer.recipe(job), 1 if options.recipe == "paper" else 2
        recipe = replace(
            recipe, effort=effort * recipe.effort, weight_decay=recipe.weight_decay * trainer.student_decay
        )
        plan = trainer.plan_for(job, cache, teacher.head, recipe)
        pictures = [*plan.pictures, *self.rest, *more]
        assert isinstance(plan.targets, ViewTargets)
        return job, replace(plan, pictures=pictures, targets=replace(plan.targets, pictures=pictures))

    def evaluated(self, plan: Plan, job: Job, census: Census | None = None) -> Plan:
        def first_fit(own: Plan) -> FirstFit:
            """No label chooses among candidates."""
            others = {"undistilled": _plain_features(job)} if job.options.pairs_data else {}
            return FirstFit(others, plan.first_fit(own).finished)

        more = plan.pictures[len(job.dataset.splits["train"]) :]
        evaluator = ViewEvaluator(job, more, teacher=self.teacher, truth=self.truth, census=census)
        return replace(plan, evaluator=evaluator, first_fit=first_fit)


def _affordable_views(targets: TeacherTargets) -> int:
    """Too few fixed views would be learnt by heart, so the student then gets random ones."""
    recipe, pictures, size = targets.recipe, len(targets.pictures), targets.teacher.network.description.size
    passes: float = recipe.passes(pictures)
    if recipe.minutes:
        milliseconds = median_ms(lambda: targets.ask(np.zeros(size.batch(ASKED_AT_ONCE), np.uint8)), least_runs=1)
        passes = 60_000 * recipe.minutes * ASKED_AT_ONCE / distributed.largest(milliseconds)[0] / pictures
    views = min(MOST_VIEWS, round(TEACHER_SHARE * passes))
    return views if views >= LEAST_VIEWS else 1


def _plain_features(job: Job) -> Model:
    """The starting backbone's own pooled features as an embedding."""
    model, trainer = job.start.model, job.task.trainer
    assert isinstance(trainer, LinearTrainer)
    plain, channels = Model(model.backbone, model.size), model.backbone.channels[32]
    outputs = HeadDescription(job.task.name, [], dimensions=channels)
    head = trainer.head.giving(outputs, model.backbone, Layout(False, {32: 1}))
    head.take_rows(torch.eye(channels), torch.zeros(channels), torch.arange(channels))
    plain.set_head(job.name, head.to(model.device))
    return plain.for_inference()


@dataclass(kw_only=True)
class ViewEvaluator(HeadEvaluator):
    teacher: Teacher
    truth: DataSet[Any] | None
    census: Census | None
    _answers: dict[Any, Any] = field(default_factory=dict)

    def ask_teacher(self, most: int = QUICK_PICTURES) -> list[Stored]:
        """Returns the held-out pictures that it has answered."""
        sources = self.job.dataset.splits["val"].sample(most).sources()
        new = [source for source in sources if source not in self._answers]
        for index, answer in answered(self.teacher.network, self.teacher.name, new):
            self._answers[new[index]] = answer
        return [source for source in sources if source in self._answers]

    def _agreement(self, model: Model, most: int) -> float | None:
        sources, name = self.ask_teacher(most), self.job.name
        ours = [answer for _, answer in answered(TorchNetwork(model, heads=[name]), name, sources)]
        return self.teacher.head.kind.agreement(ours, [self._answers[source] for source in sources], (0, 0))

    def validate(self, model: Model) -> Row:
        return {"val_agreement": self._agreement(model, QUICK_PICTURES)}

    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        self.record(model)
        return partial(self._outcome, model, candidates)

    def _outcome(self, model: Model, candidates: dict[str, Model]) -> Outcome:
        job, truth, agreed = self.job, self.truth, self._agreement(model, AGREEMENT_PICTURES)
        metrics, others = {"task": job.task.name, "split": "val", "pictures": len(job.dataset.splits["val"])}, {}
        outcome = Outcome("", metrics, ["No split and no label chose the weights."])
        if truth:
            scorer, split = HeadEvaluator(replace(job, dataset=truth)), "val" if "val" in truth.splits else "test"
            outcome = scorer.outcome(model, outcome.remarks, scorer.score(model, split))
            others = {name: scorer.score(own, split).headline() for name, own in candidates.items()}
            others["teacher"] = job.task.score(self.teacher.network, self.teacher.name, truth, split).headline()
        outcome.notes, outcome.curve_ends = job.dataset.remarks(), {"val_agreement": agreed}
        outcome.files = outcome.files or self.samples(model)
        outcome, head = compared(outcome, job, model, self.teacher, agreed, others), self.teacher.head
        if head.classes and not head.centres:
            labels = picture_labels(head, self._answers.items())
            (self.census or Census.of(head, labels, len(self._answers), "held-out picture")).add_to(outcome)
            outcome.remarks += self.census.warnings() if self.census else []
        return outcome
