"""A task's own training on labels, with a teacher beside them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from ...engine.history import Row
from ...engine.model import Model
from ...engine.network import TorchNetwork
from ...engine.plan import Evaluator, Outcome, Plan
from ...inference.answering import answered
from ...inference.description import HeadDescription
from ...messages import UserError, say
from ...options import TeacherOptions
from ...teachers.opening import open_teacher
from ...teachers.prompted import Prompted
from ...teachers.prompting import name_readout
from ...teachers.readout import Readout, best_penalty, fitted, trust_in
from ...teachers.teacher import Teacher
from ..evaluator import HeadEvaluator
from ..goal import Goal
from ..linear.head import LinearHead
from ..linear.targets import ViewTargets
from ..models import open_model
from ..trainer import Job
from .comparison import compared
from .feature_targets import features_from, sample_of, teacher_pass, with_features

LABEL_SHARE = 0.5
# Pictures times outputs, in the fit of the teacher to the labels.
MOST_WORK = 4_000_000


class Guided(Goal):
    """The teacher's answers, whatever they mean, are features on which a linear layer learns the labels."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        if self.options.is_demo:
            raise UserError(f"{self.options.teacher} knows real pictures, which a demo lacks. Add --data FOLDER.")
        self.teacher = open_teacher(TeacherOptions.of(self.options), open_model, names=())
        if self.teacher.head.has_boxes:
            raise UserError(
                f"{self.options.teacher} finds boxes. To {self.task.name}, take siglip, dino or a classifier."
            )

    def plan(self, job: Job) -> Plan:
        if job.start.frozen and not job.heads:
            say("--teacher does nothing here: it teaches the backbone, which is frozen.")
            return super().plan(job)
        plan, began, teacher = super().plan(replace(job, teacher_features=True)), time.monotonic(), self.teacher
        targets, head = plan.targets, job.start.model.head(job.name)
        assert isinstance(targets, ViewTargets) and isinstance(head, LinearHead)
        features, readable = teacher_pass(teacher, plan.pictures)
        sample, about = sample_of(features, readable), head.description()
        rows = sample[:: 1 + len(sample) * len(about.classes) // MOST_WORK]
        shown, labels = features[rows].float(), targets.wanted(rows.tolist())

        def loss(outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
            return targets.loss(outputs, wanted) * (1 if head.softmax else outputs.shape[1])

        names = _names(teacher, about, shown.shape[1])
        prior = names.centred(shown).scaled(trust_in(names, shown, labels, loss))
        readout = fitted(prior, shown, labels, loss, best_penalty(prior, shown, labels, loss))
        assert isinstance(plan.evaluator, HeadEvaluator)
        plan = replace(plan, evaluator=GuidedEvaluator(plan.evaluator, teacher, readout))
        plan = with_features(plan, job, features, sample, readout, LABEL_SHARE)
        return replace(
            plan, fingerprint=plan.fingerprint + teacher.fingerprint, untimed_seconds=time.monotonic() - began
        )


@dataclass
class GuidedEvaluator(Evaluator):
    """The task's own, with the teacher's score beside the student's."""

    own: HeadEvaluator
    teacher: Teacher
    readout: Readout

    def validate(self, model: Model) -> Row:
        return self.own.validate(model)

    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        return partial(self._outcome, model, self.own.select(model, candidates))

    def _outcome(self, model: Model, on_labels: Callable[[], Outcome]) -> Outcome:
        job, about = self.own.job, model.head(self.own.job.name).description()
        features, readable = features_from(self.teacher, sources := job.dataset.sources("val"))
        rows, logits = readable.nonzero()[:, 0].tolist(), self.readout(features[readable])
        scores = (logits.sigmoid() if about.output == "attributes" else logits.softmax(1)).numpy()
        theirs = [(own, np.array(about.centres[own.argmax()])) if about.centres else (own,) for own in scores]
        ours = answered(TorchNetwork(model, heads=[job.name]), job.name, [sources[row] for row in rows])
        agreed = about.kind.agreement([answer for _, answer in ours], theirs, (0, 0))
        headline = job.task.judge(about, job.dataset, "val", zip(rows, theirs, strict=True)).headline()
        return compared(on_labels(), job, model, self.teacher, agreed, {"teacher": headline})


def _names(teacher: Teacher, about: HeadDescription, dimensions: int) -> Readout:
    if isinstance(teacher.network, Prompted) and not about.centres:
        wordings: dict[str, list[str]] = {name: [] for name in about.classes}
        return name_readout(teacher.network.encoder, wordings, about.output == "attributes")
    return Readout.of(torch.zeros(len(about.classes), dimensions))
