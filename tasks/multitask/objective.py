"""A step with pictures of every head's data set."""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...engine.history import Row
from ...engine.model import Maps, Model
from ...engine.objective import HeadObjective, Objective
from ...engine.recipe import Position
from .balance import balanced


class JointObjective(Objective):
    """Every step has each head's own batch, so a small set repeats while a large one is still on its first pass."""

    def __init__(self, parts: Sequence[HeadObjective], batch_sizes: Sequence[int], *, mixed: bool) -> None:
        """`mixed` runs them through the backbone as one batch, which batch norms that still learn need."""
        self._parts, self._batch_sizes, self._mixed = parts, batch_sizes, mixed
        self.pictures = [picture for part in parts for picture in part.pictures]
        self._starts = [0, *itertools.accumulate(len(part.pictures) for part in parts)]

    def _own(self, position: Position, number: int) -> Position:
        share = self._batch_sizes[number] / sum(self._batch_sizes)
        return position._replace(epoch=position.epoch * share * len(self.pictures) / len(self._parts[number].pictures))

    def choose(self, step: int, position: Position, batch_size: int, seed: int) -> list[int]:
        return [
            self._starts[number] + index
            for number, (part, size) in enumerate(zip(self._parts, self._batch_sizes, strict=True))
            for index in part.choose(step, self._own(position, number), size, seed)
        ]

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> tuple[Any, ...]:
        return tuple(
            self._parts[number].batch(
                [index - self._starts[number] for index in own], self._own(position, number), random
            )
            for number, own in itertools.groupby(indices, lambda index: bisect.bisect(self._starts, index) - 1)
        )

    def losses(self, model: Model, batch: tuple[Any, ...]) -> dict[str, Tensor]:
        heads, pixels = [model.head(part.head) for part in self._parts], [own for own, _ in batch]
        maps: list[Maps]
        if self._mixed:
            together = model.backbone(
                torch.cat([own.float() for own in pixels]), max(head.last_stride for head in heads)
            )
            pieces = {stride: whole.split(list(map(len, pixels))) for stride, whole in together.items() if stride >= 8}
            maps = [{stride: parts[number] for stride, parts in pieces.items()} for number in range(len(heads))]
        else:
            maps = [model.backbone(own, head.last_stride) for own, head in zip(pixels, heads, strict=True)]
        return {
            part.head: torch.stack(list(part.head_losses(head, own_maps, own.shape[1], targets).values())).sum()
            for part, head, own_maps, (own, targets) in zip(self._parts, heads, balanced(maps), batch, strict=True)
        }

    def validate(self, model: Model) -> Row:
        return dict(main_point(part.head, part.validate(model)) for part in self._parts)


def main_point(head: str, points: Row) -> tuple[str, float | None]:
    name, value = next(iter(points.items()))
    return name.replace("val_", f"val_{head}_"), value
