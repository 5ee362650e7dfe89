"""Fits a linear layer on fixed features."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

ITERATIONS = 40


@torch.inference_mode(False)
@torch.enable_grad()
def fit_linear(
    features: Tensor, start: Tensor, loss: Callable[[Tensor], Tensor], penalties: Tensor, bias_penalties: Tensor
) -> tuple[Tensor, Tensor]:
    """The weight and bias to add to outputs of `start`. `loss` is a sum over rows; each output has its penalties."""
    change = start.new_zeros(start.shape[1], features.shape[1], requires_grad=True)
    shift = start.new_zeros(start.shape[1], requires_grad=True)
    search = torch.optim.LBFGS([change, shift], max_iter=ITERATIONS, history_size=8, line_search_fn="strong_wolfe")

    def total() -> Tensor:
        search.zero_grad()
        penalty = penalties @ change.square().sum(1) + bias_penalties @ shift.square()
        value = (loss(start + F.linear(features, change, shift)) + penalty) / len(start)
        value.backward()
        return value

    search.step(total)
    return change.detach(), shift.detach()
