"""A model: one backbone under a mapping of named heads."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from msgspec.structs import replace
from torch import Tensor, nn

from ..backbone.contract import Backbone
from ..backbone.cost import Cost, count_cost
from ..backbone.folding import fold
from ..inference.description import Description, HeadDescription, Resize, TrainedOn, chosen_heads
from ..messages import UserError
from ..sizes import Size

Maps = dict[int, Tensor]


class Head(nn.Module, ABC):
    """Maps the backbone's features to tensors of fixed shape, in the same way in training and evaluation.

    A head is rebuilt from a model file as `Head(backbone, **settings)`.
    """

    kind: ClassVar[str]
    """Its name in a model file."""
    task: ClassVar[str]
    output: ClassVar[str] = "numbers"
    last_stride: ClassVar[int] = 32
    trained_on: TrainedOn | None = None
    proposals: int | None = None
    """How many regions a head of two steps looks at."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Plain values only."""

    @abstractmethod
    def description(self) -> HeadDescription: ...

    @abstractmethod
    def infer(self, maps: Maps, size: Size) -> tuple[Tensor, ...]:
        """All the network's work on inputs of that size, through to the tensors that its kind of output lists."""

    def answers(self, outputs: Sequence[Tensor], size: Size, threshold: float | None, quick: bool) -> list[Any]:
        """What `infer` gave -> each picture's entry in its Answers."""
        return list(zip(*(output.numpy() for output in outputs), strict=True))

    def exported(self, outputs: Sequence[Tensor], size: Size) -> Sequence[Tensor]:
        """What `infer` gave -> what an exported file gives."""
        return outputs

    def prepare_export(self, format: str) -> None:
        """Changes or refuses what the format cannot run."""

    def pretrained_parts(self) -> list[nn.Module]:
        """Layers copied from the backbone, which train as gently as it does."""
        return []


class Model(nn.Module):
    demo = False
    budget_ms: float | None = None
    bit_depth: int | None = None
    antialias = False

    def __init__(self, backbone: Backbone, size: Size, resize: Resize = "stretch") -> None:
        super().__init__()
        self.backbone, self.size, self.resize = backbone, size, resize
        self.head_modules = nn.ModuleDict()
        self.aids = nn.ModuleDict()  # layers that only a loss reads, dropped at the run's end

    @property
    def device(self) -> torch.device:
        return self.backbone.gain.device

    @property
    def heads(self) -> dict[str, Head]:
        return {key[1:]: head for key, head in self.head_modules.items() if isinstance(head, Head)}

    def set_head(self, name: str, head: Head) -> None:
        # The prefix keeps a name such as `train` from meeting one of the module's methods.
        self.head_modules[f"_{name}"] = head

    def head(self, name: str) -> Head:
        return self.heads[chosen_heads(list(self.heads), [name])[0]]

    def only(self, names: list[str] | None) -> "Model":
        """The same modules, less the other heads."""
        model = Model(self.backbone, self.size, self.resize)
        model.demo, model.budget_ms, model.bit_depth = self.demo, self.budget_ms, self.bit_depth
        model.antialias = self.antialias
        for name in chosen_heads(list(self.heads), names):
            model.set_head(name, self.heads[name])
        return model

    def with_proposals(self, proposals: int | None) -> "Model":
        two_step = [head for head in self.heads.values() if head.proposals]
        if proposals and not two_step:
            raise UserError("--proposals is for Faster-RCNN, which this model is not.")
        for head in two_step:
            head.proposals = proposals or head.proposals
        return self

    def description(self) -> Description:
        heads = {name: replace(head.description(), trained_on=head.trained_on) for name, head in self.heads.items()}
        spec, rest = self.backbone.spec, {"demo": self.demo, "budget_ms": self.budget_ms, "bit_depth": self.bit_depth}
        rest["antialias"] = self.antialias or self.resize == "crop"
        return Description(self.size.resolution, self.resize, heads, spec.name, spec.width, **rest)  # type: ignore[arg-type]

    def forward(self, pixels: Tensor) -> dict[str, tuple[Tensor, ...]]:
        """RGB `pixels` (batch, height, width, 3) from 0 to 255 -> each head's tensors, from one backbone pass."""
        maps = self.backbone(pixels, max(head.last_stride for head in self.heads.values()))
        return {name: head.infer(maps, Size.of_batch(pixels.shape)) for name, head in self.heads.items()}

    def pretrained_parts(self) -> list[nn.Module]:
        return [*self.backbone.stages, *(part for head in self.heads.values() for part in head.pretrained_parts())]

    def example_input(self) -> Tensor:
        return torch.zeros(self.size.batch(), dtype=torch.uint8, device=self.device)

    def cost(self) -> Cost:
        return count_cost(self, lambda: self.eval()(self.example_input()))

    def for_inference(self) -> "Model":
        """A frozen copy with batch norm folded away."""
        return channels_last(fold(self, lambda copy: copy(copy.example_input()))[0]).requires_grad_(False)


def channels_last(model: Model) -> Model:
    return model.to(memory_format=torch.channels_last)
