"""The classifier."""

from typing import Any

from ...backbone.contract import Backbone
from ...inference.description import HeadDescription
from ..linear.head import Layout, LinearHead


class ClassifierHead(LinearHead):
    kind, task, output, softmax = "classifier", "classify", "classes", True

    def __init__(
        self, backbone: Backbone, classes: list[str], wordnet_ids: dict[str, str] | None = None, **layout: Any
    ) -> None:
        super().__init__(backbone, classes, **layout)
        self.wordnet_ids = {name: id for name, id in (wordnet_ids or {}).items() if name in classes}

    @classmethod
    def giving(cls, outputs: HeadDescription, backbone: Backbone, layout: Layout) -> LinearHead:
        return cls(backbone, outputs.classes, outputs.wordnet_ids, **layout._asdict())

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"wordnet_ids": self.wordnet_ids}

    def description(self) -> HeadDescription:
        return HeadDescription(self.task, self.classes, wordnet_ids=self.wordnet_ids, output=self.output)
