"""The embedding head, and how it learns."""

from dataclasses import replace
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from ...backbone.contract import Backbone
from ...engine.model import Maps
from ...inference.description import HeadDescription
from ...sizes import Size
from ..linear.head import Layout, LinearHead
from ..linear.trainer import DETAILED, LinearTrainer
from .report import embedding_sections


class EmbeddingHead(LinearHead):
    kind, task, output = "embedding", "embed", "embedding"

    def __init__(self, backbone: Backbone, dimensions: int, top: bool, grids: dict[int, int]) -> None:
        super().__init__(backbone, [""] * dimensions, top, grids)

    @classmethod
    def giving(cls, outputs: HeadDescription, backbone: Backbone, layout: Layout) -> LinearHead:
        return cls(backbone, outputs.dimensions, *layout)

    def settings(self) -> dict[str, Any]:
        return self.layout._asdict() | {"dimensions": len(self.classes)}

    def description(self) -> HeadDescription:
        return HeadDescription(self.task, [], dimensions=len(self.classes), output=self.output)

    def infer(self, maps: Maps, size: Size) -> tuple[Tensor]:
        """Of length 1, so that a dot product is the cosine."""
        return (F.normalize(self(maps)),)


def squared_difference(outputs: Tensor, vectors: Tensor) -> Tensor:
    """Scaled so that each number is about 1."""
    return F.mse_loss(outputs, vectors * vectors.shape[1] ** 0.5)


DEFAULTS = DETAILED._replace(resolution=112, recipe=replace(DETAILED.recipe, effort=1))
TRAINER = LinearTrainer(EmbeddingHead, DEFAULTS, squared_difference, 128, embedding_sections)
