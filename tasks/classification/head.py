"""The classifier."""

from typing import Any

from torch import Tensor

from ...backbone.contract import Backbone
from ...engine.model import Maps
from ...inference.description import HeadDescription
from ..pooled.head import PooledHead


class ClassifierHead(PooledHead):
    kind = "classifier"
    task = "classify"

    def __init__(
        self,
        backbone: Backbone,
        classes: list[str],
        top: bool,
        grids: dict[int, int],
        wordnet_ids: dict[str, str] | None = None,
    ) -> None:
        super().__init__(backbone, len(classes), top, grids)
        self.classes, self.wordnet_ids = classes, wordnet_ids or {}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"classes": self.classes, "wordnet_ids": self.wordnet_ids}

    def description(self) -> HeadDescription:
        return HeadDescription(self.task, self.classes, wordnet_ids=self.wordnet_ids)

    def infer(self, maps: Maps, side: int) -> tuple[Tensor]:
        return (self(maps).softmax(1),)
