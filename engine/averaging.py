"""The running average of the weights, and batch-norm statistics that match it."""

import copy
from collections.abc import Callable, Iterable
from typing import TypeVar

import torch
from torch import Tensor, nn

from .model import Model

Batch = TypeVar("Batch")
UPDATE_EVERY = 4
HORIZON = 0.05


class WeightAverage:
    """Averages over about the last twentieth of the steps so far, so it keeps up with a run of any length."""

    def __init__(self, model: Model) -> None:
        self.model = copy.deepcopy(model)
        self._live, self._averaged = _tensors(model), _tensors(self.model)

    @torch.no_grad()
    def update(self, step: int) -> None:
        if step * HORIZON <= UPDATE_EVERY or step % UPDATE_EVERY == 0:
            torch._foreach_lerp_(self._averaged, self._live, min(1, UPDATE_EVERY / (HORIZON * step)))


def _tensors(model: Model) -> list[Tensor]:
    return [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]


@torch.no_grad()
def estimate_norms(model: nn.Module, batches: Iterable[Batch], run: Callable[[Batch], object]) -> None:
    """Sets the statistics of the batch norms that are in training mode to their mean over `batches`."""
    momenta = {norm: norm.momentum for norm in model.modules() if isinstance(norm, nn.BatchNorm2d) and norm.training}
    for count, batch in enumerate(batches if momenta else (), start=1):
        for norm in momenta:
            norm.momentum = 1 / count
        run(batch)
    for norm, momentum in momenta.items():
        norm.momentum = momentum
