"""Trains a classifier."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...datasets.names import imagenet_names
from ...engine.network import TorchNetwork
from ...engine.plan import Outcome, Plan
from ...inference.description import HeadDescription
from ...inference.network import Network
from ...messages import UserError, counted, say
from ..evaluator import HeadEvaluator
from ..linear.targets import ViewTargets
from ..linear.trainer import GENTLE, LinearTrainer
from ..task import Findings
from ..trainer import Job
from .head import ClassifierHead
from .noisy import read_noisy, tolerant_loss, two_stages
from .report import class_sections

DEFAULTS = GENTLE._replace(backbone="v3-large", recipe=replace(GENTLE.recipe, label_smoothing=0.1))
# Where every class is known already, there is little to learn and much to forget.
KNOWN_LR_SHARE = 0.02
FLATTERED = (
    "These scores are flattered: the classes are ImageNet's, as Stanford Dogs' are, so the pretrained weights have "
    "probably seen the held-out pictures."
)


class ClassifierTrainer(LinearTrainer):
    def plan(self, job: Job) -> Plan:
        dataset, options, rows = job.dataset, job.options, _imagenet_rows(job)
        if len(dataset.classes) < 2:
            raise UserError(f"{dataset.root} has the one class {dataset.classes[0]}. A classifier needs at least two.")
        noisy = read_noisy(options.pretrain_on, dataset) if options.pretrain_on else None
        job, cache = job.checked(more=len(noisy or ()))
        trusted, recipe = job.dataset.splits["train"], self.recipe(job)
        if options.recipe == "paper":
            recipe = replace(recipe, colour=0, resize=None if job.trained or job.start.frozen or job.heads else "crop")
        elif rows is not None:
            recipe = replace(recipe, label_smoothing=0, lr=recipe.lr * (KNOWN_LR_SHARE if (rows >= 0).all() else 1))
        outputs = HeadDescription(job.task.name, dataset.classes, wordnet_ids=dataset.wordnet_ids)
        plan, more = self.plan_for(job, cache, outputs, recipe, rows), noisy or trusted.take(slice(0))
        labels = torch.from_numpy(np.concatenate([trusted.labels, more.labels]))
        # ImageNet's rows take every class as equally likely, which the set's counts must not undo.
        priors = labels.bincount(minlength=len(dataset.classes)).clamp(min=1e-6).log() * (rows is not None)
        pictures = [*plan.pictures, *more.sources()]
        table = torch.stack([labels, torch.arange(len(labels)) >= len(trusted)], 1)
        assert isinstance(plan.targets, ViewTargets)
        loss = partial(class_loss, priors, recipe.label_smoothing)
        start = TorchNetwork(job.start.model, heads=[job.name]) if job.trained or rows is not None else None
        return replace(
            plan,
            pictures=pictures,
            targets=replace(plan.targets, pictures=pictures, wanted=table.__getitem__, loss=loss),
            evaluator=ClassEvaluator(job, more.files.tolist(), start=start, flattered=rows is not None),
            sampler=partial(two_stages, len(trusted), len(pictures), options.seed),
            fingerprint=plan.fingerprint
            + (replace(dataset, splits={"noisy": noisy}).fingerprint(by_content=False) if noisy else ""),
        )


def _imagenet_rows(job: Job) -> Tensor | None:
    has_rows = job.start.classifier is not None and job.start.classifier.weight is not None
    places, ids = {id: place for place, id in enumerate(imagenet_names())} if has_rows else {}, job.dataset.wordnet_ids
    rows = torch.tensor([places.get(ids.get(name, ""), -1) for name in job.dataset.classes])
    if known := int((rows >= 0).sum()):
        say(f"The pretrained classifier knows {counted(known, 'class')}, which start from its rows.")
    return rows if known else None


def class_loss(priors: Tensor, smoothing: float, outputs: Tensor, targets: Tensor) -> Tensor:
    """`targets` are rows of a label, and 1 where it may be wrong."""
    (labels, doubtful), logits = targets.unbind(1), outputs + priors.to(outputs.device)
    plain = F.cross_entropy(logits, labels, label_smoothing=smoothing, reduction="none")
    return tolerant_loss(logits, labels).where(doubtful > 0, plain).mean()


@dataclass
class ClassEvaluator(HeadEvaluator):
    start: Network | None = None
    """The classifier before training, which may be a stronger baseline than the majority class."""
    flattered: bool = False

    def metrics(self, found: Findings) -> dict[str, Any]:
        metrics = found.metrics()
        before = self.start and self.job.task.score(self.start, self.job.name, found.dataset, found.split).headline()
        if before and before["top1"] > metrics["baseline"]["top1"]:
            metrics["baseline"] = {"name": "the starting classifier"} | before
        return metrics

    def outcome(self, model: Any, remarks: list[str], first: Findings) -> Outcome:
        return super().outcome(model, remarks + [FLATTERED] * self.flattered, first)


TRAINER = ClassifierTrainer(ClassifierHead, DEFAULTS, paper_outputs=120, sections=class_sections)
