"""What a model says about itself, whichever file holds it."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from ..messages import UserError
from ..sizes import Resolution, Size
from .outputs import OUTPUTS, Detections, Output
from .overlaps import Boxes, thinned
from .tiles import Tiling

Resize = Literal["stretch", "crop"]
Crop = Literal["box", "face", "none"]
MOST_SIDE = 4096
EXPORT_FORMAT_VERSION = 4
# Format version 1 named only the task.
VERSION_1_OUTPUTS = {"detect": "detections", "classify": "classes", "geolocate": "place", "embed": "embedding"}


class TrainedOn(msgspec.Struct, omit_defaults=True):
    """What a head knows of its training data."""

    pictures: Annotated[str, msgspec.Meta(pattern="^[A-Za-z0-9+/]*={0,2}$")] | None = None
    """The start of each picture's SHA-256, in base64. None where they were too many."""
    crop: Crop | None = None
    """What the pictures were cut down to. "none" is for a face model that was told not to."""
    renamed: dict[str, str] = {}
    """What --rename made of the data's classes."""


class HeadDescription(msgspec.Struct, omit_defaults=True):
    task: str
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
    trained_on: TrainedOn | None = None
    """None in files of format version 1."""
    output: str = ""
    """The kind of answer."""
    one_label: bool = False
    """After NMS within each class, a detector does NMS across them."""
    may_overlap: list[str] = []
    """The classes that take no part in that."""
    tiles: Tiling | None = None
    """How a detector divides a picture. None where it sees it whole."""

    def __post_init__(self) -> None:
        self.output = self.output or VERSION_1_OUTPUTS.get(
            self.task, self.task if self.task in OUTPUTS else Output.name
        )
        if self.output not in OUTPUTS:
            raise ValueError(f"an output of the unknown kind {self.output}")

    @property
    def kind(self) -> Output:
        return OUTPUTS[self.output]

    @property
    def has_boxes(self) -> bool:
        return self.output == Detections.name

    def nms_groups(self) -> np.ndarray:
        """A number for each class. Classes with the same one are alternatives."""
        apart = np.array([name in self.may_overlap for name in self.classes])
        return apart * apart.cumsum()

    def reported(self, found: Boxes) -> Boxes:
        """The boxes with every label, as COCO scores them -> those that people are shown."""
        return thinned(found, self.nms_groups()[found.labels], self.nms_overlap) if self.one_label else found


class Description(msgspec.Struct):
    resolution: Resolution  # msgspec corrupts its memory if this union has limits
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
    bit_depth: Annotated[int, msgspec.Meta(ge=8, le=16)] | None = None
    """How many bits of a 16-bit picture are in use. None takes as many as each picture's brightest pixel needs."""
    antialias: bool = True
    """Whether resizing must filter. Otherwise the model was trained on rough resizing too."""
    checksum: tuple[int, int] | None = None
    """How many bytes of an exported file hold the network, and their CRC-32."""
    format_version: int = EXPORT_FORMAT_VERSION

    def __post_init__(self) -> None:
        if not 1 <= min(self.size) <= max(self.size) <= MOST_SIDE:
            raise ValueError(f"an input of {self.size} px")
        if any(head.tiles and 2 * head.tiles.overlap > min(self.size) for head in self.heads.values()):
            raise ValueError("tiles that overlap by more than half")

    @property
    def size(self) -> Size:
        return Size.of(self.resolution)

    def outputs(self) -> list[tuple[str, str]]:
        """The head and the part that each output of an exported file holds, in order."""
        parts = {
            name: head.kind.tensors + ("labels",) * (self.nms and head.has_boxes) for name, head in self.heads.items()
        }
        return [(name, part) for name, own in parts.items() for part in own]

    def tensor_name(self, head: str, part: str) -> str:
        return part if len(self.heads) == 1 else f"{head}_{part}"


def chosen_heads(available: list[str], wanted: list[str] | None) -> list[str]:
    """`wanted`, whose entries may also be lists with commas, in the model's order."""
    names = [name for entry in wanted or () for name in entry.split(",")]
    for name in names:
        if name not in available:
            raise UserError(f"The model has no head {name!r}. Its heads: {', '.join(available)}.")
    return [name for name in available if name in names or not names]
