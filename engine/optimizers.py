"""Optimisers, and which parameters get weight decay."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from timm.optim import RMSpropTF
from torch import Tensor, nn

from ..backbone.layers import is_depthwise
from .model import Model
from .recipe import Recipe

MOMENTUM = 0.9
# Keller Jordan's quintic for Muon: each round pulls the singular values towards 1.
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_ROUNDS = 4


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the groups marked `orthogonal`, and AdamW for the rest.

    torch.optim.Muon takes no convolutions, and computes in bfloat16 even on processors that only emulate it.
    """

    def __init__(self, groups: list[dict[str, Any]], dtype: torch.dtype) -> None:
        # Elsewhere the loss scaler would leave it to a fused step to skip an overflow, which ours does not.
        super().__init__(groups, betas=(MOMENTUM, 0.99), fused=groups[0]["params"][0].is_cpu or None)
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        for group in self.param_groups:
            if group["orthogonal"]:
                self._step_orthogonally(group)
        return super().step(closure)

    def _step_orthogonally(self, group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not (state := self.state[weight]):
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            nesterov = weight.grad.lerp_(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
            tall = nesterov.shape[0] > nesterov.shape[1]
            by_shape[tuple(sorted(nesterov.shape))].append((weight, nesterov.T if tall else nesterov, tall))
            weight.grad = None  # so that AdamW passes over it
        for (_, long_side), members in by_shape.items():
            updates = orthogonalise(torch.stack([matrix for _, matrix, _ in members]), self._dtype)
            size = 0.2 * long_side**0.5  # that of a typical AdamW update, so that one learning rate serves both
            for (weight, _, tall), update in zip(members, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_((update.T if tall else update).reshape(weight.shape), alpha=group["lr"] * size)


def orthogonalise(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """(count, short side, long side) -> the same directions, with singular values near 1."""
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).to(dtype)
    for _ in range(NEWTON_SCHULZ_ROUNDS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear)
    return matrices


def build_optimizer(model: Model, recipe: Recipe, dtype: torch.dtype = torch.float32) -> torch.optim.Optimizer:
    """Depthwise filters, biases and norms get no weight decay. Each group keeps its highest rate as `peak_lr`."""
    pretrained = {module for part in model.pretrained_parts() for module in part.modules()}
    own_lrs = {module: lr for name, lr in recipe.head_lrs.items() for module in model.head(name).modules()}
    groups = defaultdict(list)
    for module in model.modules():
        lr = recipe.lr * recipe.pretrained_lr_share if module in pretrained else own_lrs.get(module, recipe.lr)
        for name, parameter in module.named_parameters(recurse=False):
            mixes = name == "weight" and isinstance(module, nn.Conv2d | nn.Linear) and not is_depthwise(module)
            # A new layer with a bias of its own is a predictor, where the scale of each output matters.
            hidden = mixes and (module.bias is None or module in pretrained)
            if parameter.requires_grad:
                groups[module in pretrained, lr, mixes, hidden].append(parameter)
    settings = [
        {"params": parameters, "peak_lr": lr, "weight_decay": recipe.weight_decay * mixes, "orthogonal": hidden}
        for (_, lr, mixes, hidden), parameters in groups.items()
    ]
    if recipe.optimizer == "rmsprop":
        return RMSpropTF(settings, lr=recipe.lr, alpha=0.9, eps=1.0, momentum=0.9)
    return Muon(settings, dtype)
