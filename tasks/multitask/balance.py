"""Gives every head an equal say in the backbone, whatever the size of its loss."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...engine.model import Maps


def balanced(maps_by_head: Sequence[Maps]) -> list[Maps]:
    """The same maps. On the way back, each head's gradient is scaled to the heads' geometric mean."""
    every_map = (part for maps in maps_by_head for part in maps.values())
    flat = iter(_Balance.apply([len(maps) for maps in maps_by_head], *every_map))
    return [{stride: next(flat) for stride in maps} for maps in maps_by_head]


class _Balance(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, counts: list[int], *maps: Tensor) -> tuple[Tensor, ...]:
        context.set_materialize_grads(False)
        context.counts = counts
        context.sizes = [part[:1].float().square().mean().sqrt() for part in maps]
        return tuple(part.view_as(part) for part in maps)

    @staticmethod
    def backward(context: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        # A filter's gradient adds up over positions. So a pooled head's faint, even gradient can outweigh a
        # detector's strong, sparse one, and each is measured after that sum.
        sums = (0 if own is None else own.sum((2, 3), dtype=torch.float32).norm() for own in gradients)
        pulls = [size * total for size, total in zip(context.sizes, sums, strict=True)]
        strengths = torch.stack([part.norm() for part in torch.stack(pulls).split(context.counts)])
        pulling = strengths > 0
        mean = (strengths.where(pulling, 1).log().sum() / pulling.sum().clamp(min=1)).exp()
        counts = torch.tensor(context.counts, device=mean.device)
        factors = (mean / strengths).where(pulling, 0).repeat_interleave(counts)
        return None, *(None if own is None else own * factor for own, factor in zip(gradients, factors, strict=True))
