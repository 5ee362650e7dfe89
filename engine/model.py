"""A model: one backbone under a mapping of named heads."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..backbone.contract import Backbone
from ..backbone.cost import Cost, count_cost
from ..backbone.folding import fold
from ..messages import UserError

Maps = dict[int, Tensor]


class Head(nn.Module, ABC):
    """Maps the backbone's features to tensors of fixed shape, in the same way in training and evaluation.

    A head is rebuilt from a model file as `Head(backbone, **settings)`.
    """

    kind: ClassVar[str]
    last_stride: ClassVar[int] = 32

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Plain values only."""

    def infer(self, maps: Maps, side: int) -> tuple[Tensor, ...]:
        """All the network's work on inputs of `side` pixels, through to decoded tensors."""
        return tuple(self(maps))

    def pretrained_parts(self) -> list[nn.Module]:
        """Layers copied from the backbone, which train as gently as it does."""
        return []


class Model(nn.Module):
    def __init__(self, backbone: Backbone, resolution: int, *, demo: bool = False) -> None:
        super().__init__()
        self.backbone = backbone
        self.resolution = resolution
        self.demo = demo
        self.head_modules = nn.ModuleDict()

    @property
    def heads(self) -> dict[str, Head]:
        return {key[1:]: head for key, head in self.head_modules.items() if isinstance(head, Head)}

    def set_head(self, name: str, head: Head) -> None:
        # The prefix keeps a name such as `train` from meeting one of the module's methods.
        self.head_modules[f"_{name}"] = head

    def head(self, name: str) -> Head:
        if name not in self.heads:
            raise UserError(f"The model has no head {name!r}. Its heads: {', '.join(self.heads)}.")
        return self.heads[name]

    def forward(self, pixels: Tensor) -> dict[str, tuple[Tensor, ...]]:
        """RGB `pixels` (batch, side, side, 3) from 0 to 255 -> each head's decoded tensors, from one backbone pass."""
        maps = self.backbone(pixels, max(head.last_stride for head in self.heads.values()))
        return {name: head.infer(maps, pixels.shape[1]) for name, head in self.heads.items()}

    def pretrained_parts(self) -> list[nn.Module]:
        return [*self.backbone.stages, *(part for head in self.heads.values() for part in head.pretrained_parts())]

    def blank_input(self) -> Tensor:
        return torch.zeros(1, self.resolution, self.resolution, 3, dtype=torch.uint8, device=self.backbone.gain.device)

    def cost(self) -> Cost:
        return count_cost(self, lambda: self.eval()(self.blank_input()))

    def for_inference(self) -> "Model":
        """A frozen copy with batch norm folded away."""
        return channels_last(fold(self, lambda copy: copy(copy.blank_input()))[0]).requires_grad_(False)


def channels_last(model: Model) -> Model:
    return model.to(memory_format=torch.channels_last)
