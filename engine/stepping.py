"""One step of the optimiser, in the device's precision and over all processes."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from . import distributed
from .devices import moved, training_dtype
from .model import Model
from .optimizers import build_optimizer
from .plan import Targets
from .recipe import Recipe

MAX_GRADIENT_NORM = 10
PRECISION_NAMES = {torch.float32: "float32", torch.bfloat16: "mixed bfloat16", torch.float16: "mixed float16"}


class Losses(nn.Module):
    """The model with its loss, which is the one `forward` that DistributedDataParallel needs."""

    def __init__(self, model: Model, targets: Targets, dtype: torch.dtype) -> None:
        super().__init__()
        self.model, self._targets, self._dtype = model, targets, dtype

    def forward(self, batch: Any) -> dict[str, Tensor]:
        mixed, device = self._dtype != torch.float32, self.model.device
        with torch.autocast(device.type, self._dtype if mixed else None, enabled=mixed):
            return self._targets.losses(self.model, moved(batch, device))


class Stepper:
    def __init__(self, model: Model, targets: Targets, recipe: Recipe) -> None:
        dtype = training_dtype(model.device, recipe.precision)
        self.precision, self._foreach = PRECISION_NAMES[dtype], model.device.type != "mps"
        self.optimizer = build_optimizer(model, recipe, torch.float32 if dtype == torch.float16 else dtype)
        self.scaler = torch.GradScaler(model.device.type, enabled=dtype == torch.float16)
        self._trained = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        self.losses = Losses(model, targets, dtype)
        self._shared: nn.Module = self.losses
        if distributed.size() > 1:  # a head of two steps may leave a stage or its own second step unused
            two_steps = any(head.proposals for head in model.heads.values())
            self._shared = DistributedDataParallel(self.losses, find_unused_parameters=two_steps)

    def step(self, batch: Any, lr_share: float) -> dict[str, float] | None:
        """The losses, or None where they or their gradient are not finite. The weights then stay as they were."""
        losses = self._shared(batch)
        total = torch.stack([loss.float() for loss in losses.values()]).sum()
        self.scaler.scale(total).backward()
        self.scaler.unscale_(self.optimizer)
        norm = torch.nn.utils.clip_grad_norm_(self._trained, MAX_GRADIENT_NORM, foreach=self._foreach)
        # In float16 an overflowing gradient is routine: the scaler skips that step.
        if distributed.largest(not math.isfinite(total.item() + (0 if self.scaler.is_enabled() else norm.item())))[0]:
            return None
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * lr_share
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return {name: loss.item() for name, loss in losses.items()}
