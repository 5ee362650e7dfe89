"""Fits a linear head on frozen features. A head that starts at random sends gradients that damage the backbone."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ...engine.fitting import fit_linear
from ...engine.model import Model
from ...engine.plan import FirstFit, Plan
from ...messages import counted, say
from ..trainer import Job
from .head import LinearHead
from .targets import ViewTargets

BATCH_SIZE = 16
# Gaussian priors on the weights: loose around zero, and tight around rows that already know their class.
NEW_PENALTY, KNOWN_PENALTY = 30.0, 3000.0
# The fit takes at most this many pictures, this share of a timed run, and this many pictures times outputs.
MOST_PICTURES, TIME_SHARE, MOST_WORK = 4000, 0.2, 1_500_000
# What two laptop cores do in a second. The fit's size must not depend on a clock, or a run could not resume.
MULT_ADDS_A_SECOND, DECODED_A_SECOND = 5e10, 1000
LEAST_PICTURES_AN_OUTPUT, STANDARDISING_PICTURES = 3, 256
FROZEN_FEATURE_BYTES = 1 << 30
HEAD_ALONE = "the head alone on the frozen backbone"


def first_fit(job: Job, known: Tensor, plan: Plan) -> FirstFit:
    """`known` marks the outputs whose rows are a good start."""
    model, targets, pictures = job.start.model, plan.targets, len(plan.pictures)
    head = model.head(job.name)
    assert isinstance(head, LinearHead) and isinstance(targets, ViewTargets)
    if job.start.origin == "random":
        return FirstFit()
    alone = job.start.frozen and not job.heads and 4 * pictures * sum(head.group_sizes) <= FROZEN_FEATURE_BYTES
    count = pictures if alone else min(pictures, MOST_PICTURES, max(2000, MOST_WORK // len(known)))
    if plan.recipe.minutes and not alone and model.device.type == "cpu":
        mult_adds = model.only([job.name]).cost().mult_adds.total() + targets.mult_adds
        affordable = TIME_SHARE * 60 * plan.recipe.minutes / (mult_adds / MULT_ADDS_A_SECOND + 1 / DECODED_A_SECOND)
        count = min(count, max(STANDARDISING_PICTURES, int(affordable)))
    if fits := count == pictures or count >= LEAST_PICTURES_AN_OUTPUT * len(known):
        say(f"Fitting the head on the features of {counted(count, 'picture')}{'' if alone else ' first'}.")
    if alone:
        unused = ("lr", "epochs", "minutes", "batch_size", "flip", "colour", "precision", "views")
        job.options.note_unused(unused, "on a frozen backbone, that one fit is all the training")
    sample = np.random.default_rng(0).permutation(pictures)[: count if fits else STANDARDISING_PICTURES]
    features, wanted = frozen_features(model, targets, sample.tolist())
    head.standardise(features)
    if fits:
        terms = count * (1 if head.softmax else len(known))
        fit_head(head, features, lambda outputs: terms * targets.loss(outputs, wanted), known)
    return FirstFit({HEAD_ALONE: copy.deepcopy(model)} if fits and not (alone or job.heads) else {}, alone)


@torch.no_grad()
def frozen_features(model: Model, targets: ViewTargets, indices: list[int]) -> tuple[Tensor, Tensor]:
    """The features and the targets of these pictures."""
    frozen = model.only([targets.head]).for_inference()
    head = frozen.head(targets.head)
    assert isinstance(head, LinearHead)
    batches = (targets.plain_batch(indices[start : start + BATCH_SIZE]) for start in range(0, len(indices), BATCH_SIZE))
    features, wanted = zip(*((head.features(frozen.backbone(x.to(model.device))), y) for x, y in batches), strict=True)
    return torch.cat(features), torch.cat(wanted).to(model.device)


def fit_head(head: LinearHead, features: Tensor, loss: Callable[[Tensor], Tensor], known: Tensor) -> None:
    """`loss` is the sum over all pictures."""
    standard = (features - head.centre) * head.scale
    with torch.no_grad():
        start = head.linear(standard)
    penalties = torch.where(known, KNOWN_PENALTY, NEW_PENALTY).to(start.device)
    change, shift = fit_linear(standard, start, loss, penalties, (penalties / KNOWN_PENALTY) ** 2)
    with torch.no_grad():
        head.linear.weight.add_(change)
        head.linear.bias.add_(shift)
