"""Fits a pooled head on frozen features. A head that starts at random sends gradients that damage the backbone."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ...engine.model import Model
from .head import PooledHead
from .objective import PooledObjective

BATCH_SIZE, ITERATIONS = 16, 40
# Gaussian priors on the weights: loose around zero, and tight around rows that already know their class.
NEW_PENALTY, KNOWN_PENALTY = 30.0, 3000.0


@torch.no_grad()
def frozen_features(model: Model, objective: PooledObjective, indices: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The features and the targets of these pictures."""
    frozen = model.only([objective.head]).for_inference()
    head = frozen.head(objective.head)
    assert isinstance(head, PooledHead)
    features, targets = [], []
    for start in range(0, len(indices), BATCH_SIZE):
        pixels, wanted = objective.plain_batch(list(indices[start : start + BATCH_SIZE]))
        features.append(head.features(frozen.backbone(pixels.to(model.device))))
        targets.append(wanted)
    return torch.cat(features), torch.cat(targets).to(model.device)


def fit_head(head: PooledHead, features: Tensor, loss: Callable[[Tensor], Tensor], known: Tensor) -> None:
    """`loss` is the sum over all pictures, and `known` marks the outputs whose rows are a good start."""
    standard = (features - head.centre) * head.scale
    with torch.no_grad():
        start = head.linear(standard)
    change, shift = (torch.zeros_like(part, requires_grad=True) for part in (head.linear.weight, head.linear.bias))
    penalties = torch.where(known, KNOWN_PENALTY, NEW_PENALTY).to(start.device)
    search = torch.optim.LBFGS([change, shift], max_iter=ITERATIONS, history_size=8, line_search_fn="strong_wolfe")

    def total() -> Tensor:
        search.zero_grad()
        penalty = penalties @ change.square().sum(1) + (penalties / KNOWN_PENALTY) ** 2 @ shift.square()
        value = (loss(start + F.linear(standard, change, shift)) + penalty) / len(start)
        value.backward()
        return value

    search.step(total)
    with torch.no_grad():
        head.linear.weight.add_(change)
        head.linear.bias.add_(shift)
