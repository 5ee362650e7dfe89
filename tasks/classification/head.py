"""The classifier that an architecture was published with."""

from typing import Any

from torch import Tensor

from ...backbone.build import build_classifier_top
from ...backbone.contract import Backbone
from ...engine.model import Head, Maps


class ClassifierHead(Head):
    kind = "classifier"

    def __init__(self, backbone: Backbone, classes: list[str]) -> None:
        super().__init__()
        self.classes = classes
        self.top = build_classifier_top(backbone, len(classes))

    def settings(self) -> dict[str, Any]:
        return {"classes": self.classes}

    def forward(self, maps: Maps) -> tuple[Tensor]:
        """Logits (batch, classes)."""
        return (self.top(maps[32]),)
