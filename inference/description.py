"""What a model says about itself, whichever file holds it."""

from typing import Annotated, Literal

import msgspec

from ..messages import UserError
from ..options import Task

Resize = Literal["stretch", "crop"]
EXPORT_FORMAT_VERSION = 1
OUTPUTS: dict[Task, tuple[str, ...]] = {
    "detect": ("boxes", "scores"),
    "classify": ("scores",),
    "geolocate": ("scores", "location"),
    "attributes": ("scores",),
    "embed": ("embedding",),
}


class HeadDescription(msgspec.Struct, omit_defaults=True):
    task: Task
    classes: list[str]
    """The name of each score: a class, an attribute or a cell's token. Empty for an embedding."""
    threshold: float = 0.0
    """A detector's lowest reported score."""
    nms_overlap: float = 0.0
    centres: list[tuple[float, float]] = []
    """Each cell's latitude and longitude."""
    wordnet_ids: dict[str, str] = {}
    """By class name, where known."""
    dimensions: int = 0
    """An embedding's length."""


class Description(msgspec.Struct):
    resolution: Annotated[int, msgspec.Meta(ge=1, le=4096)]
    resize: Resize
    heads: dict[str, HeadDescription]
    backbone: str = ""
    width: float = 1.0
    demo: bool = False
    budget_ms: float | None = None
    nms: bool = False
    """The graph does NMS itself."""
    int8: bool = False
    mult_adds: int | None = None
    parameters: int | None = None
    format_version: int = EXPORT_FORMAT_VERSION

    def outputs(self) -> list[tuple[str, str]]:
        """The head and the part that each output of an exported file holds, in order."""
        return [
            (name, part)
            for name, head in self.heads.items()
            for part in (*OUTPUTS[head.task], *["labels"] * (self.nms and head.task == "detect"))
        ]

    def tensor_name(self, head: str, part: str) -> str:
        return part if len(self.heads) == 1 else f"{head}_{part}"


def chosen_heads(available: list[str], wanted: list[str] | None) -> list[str]:
    """`wanted`, whose entries may also be lists with commas, in the model's order."""
    names = [name for entry in wanted or () for name in entry.split(",")]
    for name in names:
        if name not in available:
            raise UserError(f"The model has no head {name!r}. Its heads: {', '.join(available)}.")
    return [name for name in available if name in names or not names]
