"""A step with pictures of every head's data set."""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...engine.model import Maps, Model
from ...engine.plan import Plan, Targets
from ...engine.recipe import Position
from ...sizes import Size
from .balance import balanced


class JointTargets(Targets):
    """Every step has each head's own batch, so a small set repeats while a large one is still on its first pass."""

    def __init__(self, plans: Sequence[Plan], batch_sizes: Sequence[int], *, mixed: bool) -> None:
        """`mixed` runs them through the backbone as one batch, which batch norms that still learn need."""
        self._plans, self._batch_sizes, self._mixed = plans, batch_sizes, mixed
        self._parts = [plan.targets for plan in plans]
        self.cache = self._parts[0].cache
        self._starts = [0, *itertools.accumulate(len(plan.pictures) for plan in plans)]

    def _own(self, position: Position, number: int) -> Position:
        share = self._batch_sizes[number] / sum(self._batch_sizes)
        return position._replace(epoch=position.epoch * share * self._starts[-1] / len(self._plans[number].pictures))

    def sample(self, step: int, position: Position, batch_size: int) -> list[int]:
        return [
            self._starts[number] + index
            for number, (plan, size) in enumerate(zip(self._plans, self._batch_sizes, strict=True))
            for index in plan.sample(step, self._own(position, number), size)
        ]

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> tuple[Any, ...]:
        return tuple(
            self._parts[number].batch(
                [index - self._starts[number] for index in own], self._own(position, number), random
            )
            for number, own in itertools.groupby(indices, lambda index: bisect.bisect(self._starts, index) - 1)
        )

    def complete(self, batch: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(part.complete(own) for part, own in zip(self._parts, batch, strict=True))

    def losses(self, model: Model, batch: tuple[Any, ...]) -> dict[str, Tensor]:
        heads, pixels = [model.head(part.head) for part in self._parts], [own for own, _ in batch]
        maps: list[Maps]
        if self._mixed:
            last_stride = max(head.last_stride for head in heads)
            together = model.backbone(torch.cat([own.float() for own in pixels]), last_stride)
            pieces = {stride: whole.split(list(map(len, pixels))) for stride, whole in together.items() if stride >= 8}
            maps = [{stride: parts[number] for stride, parts in pieces.items()} for number in range(len(heads))]
        else:
            maps = [model.backbone(own, head.last_stride) for own, head in zip(pixels, heads, strict=True)]
        return {
            part.head: torch.stack(
                list(part.head_losses(model, own_maps, Size.of_batch(own.shape), targets).values())
            ).sum()
            for part, own_maps, (own, targets) in zip(self._parts, balanced(maps), batch, strict=True)
        }
