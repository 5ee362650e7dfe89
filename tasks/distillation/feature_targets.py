"""Batches for a student whose teacher has seen every picture beforehand, and left its features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...datasets.cache import Stored
from ...engine import distributed
from ...engine.model import Maps, Model
from ...engine.plan import Plan
from ...engine.recipe import Position
from ...inference.answering import answered
from ...messages import counted, say
from ...sizes import Size
from ...teachers.readout import Readout
from ...teachers.teacher import Teacher
from ..linear.head import LinearHead
from ..linear.targets import ViewTargets
from ..linear.trainer import LinearTrainer
from ..trainer import Job

# The student learns only the features' main directions. On a small set it would learn the others by heart.
FEATURE_WEIGHT, DIRECTIONS_AN_OUTPUT, MOST_DIRECTIONS = 1.0, 2, 256
MOST_MEASURED = 10_000


def teacher_pass(teacher: Teacher, pictures: Sequence[Stored]) -> tuple[Tensor, Tensor]:
    """As `features_from`, once for all processes."""
    say(f"The teacher looks at {counted(len(pictures), 'picture')}. That comes on top of --minutes.")
    return distributed.from_first(lambda: features_from(teacher, pictures))


def features_from(teacher: Teacher, pictures: Sequence[Stored]) -> tuple[Tensor, Tensor]:
    """Each picture's answer as a row of features, and which pictures could be read."""
    table, readable = None, torch.zeros(len(pictures), dtype=torch.bool)
    for index, (row, *_) in answered(teacher.network, teacher.name, pictures):
        table = np.zeros((len(pictures), len(row)), np.float16) if table is None else table
        # Probabilities hide in their small values most of what a classifier has seen.
        table[index], readable[index] = np.log(row.clip(1e-8)) if teacher.head.classes else row, True
    return torch.from_numpy(table), readable


def sample_of(features: Tensor, readable: Tensor) -> Tensor:
    """The indices of a few thousand readable pictures, evenly spaced."""
    return readable.nonzero()[:: 1 + len(features) // MOST_MEASURED, 0]


@dataclass(kw_only=True)
class FeatureTargets(ViewTargets):
    """A second linear layer learns the features. They hold far more of the teacher than a few answers do."""

    features: Callable[[list[int]], Tensor]
    answers: Callable[[list[int]], Tensor]
    answer_loss: Callable[[Tensor, Tensor], Tensor]
    label_share: float

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> Any:
        indices, decoded = self.readable(indices)
        pixels = self.rendered(decoded, [self.view(random) for _ in indices], random)
        return pixels, (self.wanted(indices), self.answers(indices), self.features(indices))

    def head_losses(self, model: Model, maps: Maps, size: Size, wanted: Any) -> dict[str, Tensor]:
        (labels, answers, features), head = wanted, model.head(self.head)
        assert isinstance(head, LinearHead)
        standard = head.standard(maps, self.recipe.dropout)
        outputs, guessed = head.linear(standard).float(), model.aids[f"_{self.head}"](standard).float()
        losses = {"head": self.label_share * self.loss(outputs, labels)} if self.label_share else {}
        losses["teacher"] = (1 - self.label_share) * self.answer_loss(outputs, answers)
        return losses | {"feature": FEATURE_WEIGHT * F.mse_loss(guessed, features)}


def with_features(plan: Plan, job: Job, features: Tensor, sample: Tensor, readout: Readout, label_share: float) -> Plan:
    """The plan's labels keep `label_share` of the loss, and the rest goes to the answers of `readout`."""
    trainer, model = job.task.trainer, job.start.model
    head = model.head(job.name)
    assert isinstance(trainer, LinearTrainer) and isinstance(head, LinearHead)
    main = _main_directions(features[sample].float(), min(MOST_DIRECTIONS, DIRECTIONS_AN_OUTPUT * len(readout.bias)))
    model.aids[f"_{job.name}"] = aid = nn.Linear(head.linear.in_features, len(main.bias))
    for parameter in aid.parameters():  # a layer that starts at random would damage the backbone
        nn.init.zeros_(parameter)

    def answers(indices: list[int]) -> Tensor:
        return readout(features[indices]) if head.softmax else readout(features[indices]).sigmoid()

    loss = partial(trainer.student_loss, temperature=getattr(job.options, "temperature", 2.0))
    own: dict[str, Any] = vars(plan.targets) | ({} if label_share else {"wanted": answers, "loss": loss})
    own |= {"features": lambda indices: main(features[indices]), "answers": answers, "answer_loss": loss}
    return replace(plan, targets=FeatureTargets(**own, label_share=label_share))


def _main_directions(features: Tensor, most: int) -> Readout:
    """Principal components, with a mean variance of 1."""
    centred = features - features.mean(0)
    variances, directions = torch.linalg.eigh(centred.T @ centred / len(features))
    weight = directions.T[-most:] / variances[-most:].mean().clamp(min=1e-6).sqrt()
    # Their signs are arbitrary, and a resumed run needs the same.
    return Readout.of(weight * weight.sum(1, keepdim=True).sign()).centred(features)
