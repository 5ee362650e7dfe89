"""What a report is made of."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    bars: bool = False
    """Draw the last column, a share, as a bar too."""
    note: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    figure: "Figure"
    note: str = ""


@dataclass(frozen=True)
class Gallery:
    title: str
    pictures: list[tuple[str, bytes]]
    """Captions and JPEGs."""
    across: int = 4
    note: str = ""


Section = Table | Chart | Gallery
