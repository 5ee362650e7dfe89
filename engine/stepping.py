"""One step of the optimiser, in the device's precision and over all processes of the team."""

import math
from typing import Any

import torch
from torch import Tensor

from . import team
from .devices import moved, training_dtype
from .model import Model
from .objective import Objective
from .optimizers import build_optimizer
from .recipe import Recipe

MAX_GRADIENT_NORM = 10
PRECISION_NAMES = {torch.float32: "float32", torch.bfloat16: "mixed bfloat16", torch.float16: "mixed float16"}


class Stepper:
    def __init__(self, model: Model, objective: Objective, recipe: Recipe, precision: str) -> None:
        self._model, self._objective, self._device = model, objective, model.device
        self._dtype = training_dtype(model.device, precision)
        self.precision = PRECISION_NAMES[self._dtype]
        self.optimizer = build_optimizer(model, recipe, torch.float32 if self._dtype == torch.float16 else self._dtype)
        self.scaler = torch.GradScaler(model.device.type, enabled=self._dtype == torch.float16)
        self._trained = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]

    def losses(self, batch: Any) -> dict[str, Tensor]:
        mixed = self._dtype != torch.float32
        with torch.autocast(self._device.type, self._dtype if mixed else None, enabled=mixed):
            return self._objective.losses(self._model, moved(batch, self._device))

    def step(self, batch: Any, lr_share: float) -> dict[str, float] | None:
        """The losses, or None where they or their gradient are not finite. The weights then stay as they were."""
        losses = self.losses(batch)
        total = torch.stack([loss.float() for loss in losses.values()]).sum()
        self.scaler.scale(total).backward()
        total = total.detach()
        if team.size() > 1:
            for parameter in self._trained:
                parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            team.average([total, *(parameter.grad for parameter in self._trained if parameter.grad is not None)])
        self.scaler.unscale_(self.optimizer)
        norm = torch.nn.utils.clip_grad_norm_(self._trained, MAX_GRADIENT_NORM, foreach=self._device.type != "mps")
        # In float16 an overflowing gradient is routine: the scaler skips that step.
        if not math.isfinite(total.item() + (0 if self.scaler.is_enabled() else norm.item())):
            return None
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * lr_share
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return {name: loss.item() for name, loss in losses.items()}
