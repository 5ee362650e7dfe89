"""The embedding head."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from ...backbone.contract import Backbone
from ...engine.model import Maps
from ...inference.description import HeadDescription
from ..pooled.head import PooledHead


class EmbeddingHead(PooledHead):
    kind = "embedding"
    task = "embed"

    def __init__(self, backbone: Backbone, dimensions: int, top: bool, grids: dict[int, int]) -> None:
        super().__init__(backbone, dimensions, top, grids)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"dimensions": self.linear.out_features}

    def description(self) -> HeadDescription:
        return HeadDescription(self.task, [], dimensions=self.linear.out_features)

    def infer(self, maps: Maps, side: int) -> tuple[Tensor]:
        """Of length 1, so that a dot product is the cosine."""
        return (F.normalize(self(maps)),)
