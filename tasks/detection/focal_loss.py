"""Quality focal loss (Li et al., 2020): scores that are already right weigh little."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Places = tuple[Tensor, Tensor, Tensor]


def quality_focal_loss(logits: Tensor, judged: Tensor, places: Places, quality: Tensor) -> Tensor:
    """The sum over `logits` (batch, cells, classes) in the `judged` cells. All but `places` should score 0."""
    own = logits[places]
    objects = F.binary_cross_entropy_with_logits(own, quality, reduction="none") * (own.sigmoid() - quality).square()
    return objects.sum() + _Background.apply(logits, judged, places)


class _Background(torch.autograd.Function):
    """With a target of 0 the gradient has a closed form, which takes a quarter of autograd's time."""

    @staticmethod
    def forward(context: Any, logits: Tensor, judged: Tensor, places: Places) -> Tensor:
        scores, entropy = logits.sigmoid(), F.softplus(logits)
        weight = scores.square().mul_(judged[..., None])
        weight[places] = 0
        loss = (weight * entropy).sum()
        context.save_for_backward(entropy.mul_(2).lerp_(scores.new_ones(()), scores).mul_(weight))
        return loss

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.saved_tensors[0] * gradient, None, None
