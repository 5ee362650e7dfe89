"""A teacher, whichever file it came from."""

from dataclasses import dataclass

from ...inference.description import HeadDescription
from ...inference.network import Network

OUTSIDE_HEAD = "teacher"
# The score from which an outside detector's box becomes a label, as in DETR's own examples.
OUTSIDE_THRESHOLD = 0.7


@dataclass(frozen=True)
class Teacher:
    network: Network
    """With one head. A detector gives its faint boxes too."""
    runtime: str
    mult_adds: int | None
    parameters: int | None

    @property
    def name(self) -> str:
        return next(iter(self.network.description.heads))

    @property
    def head(self) -> HeadDescription:
        return self.network.description.heads[self.name]
