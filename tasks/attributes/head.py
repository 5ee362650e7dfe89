"""The multi-label head."""

from typing import Any

from torch import Tensor

from ...backbone.contract import Backbone
from ...engine.model import Maps
from ...inference.description import HeadDescription
from ..pooled.head import PooledHead


class AttributesHead(PooledHead):
    kind = "attributes"
    task = "attributes"

    def __init__(self, backbone: Backbone, classes: list[str], top: bool, grids: dict[int, int]) -> None:
        super().__init__(backbone, len(classes), top, grids)
        self.classes = classes

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"classes": self.classes}

    def description(self) -> HeadDescription:
        return HeadDescription(self.task, self.classes)

    def infer(self, maps: Maps, side: int) -> tuple[Tensor]:
        return (self(maps).sigmoid(),)
