"""What the tasks' reports share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..datasets.cache import Stored
from ..engine.sections import Section, Table
from ..inference.drawing import Canvas
from ..messages import counted, figure

SAMPLES, SAMPLE_SIDE, THUMBNAIL_SIDE = 8, 640, 256
# Metrics by split.
Scores = dict[str, dict[str, Any]]
# A task's part of the report, from its scores and the Findings of the first split among them.
Sections = Callable[[Scores, Any], list[Section]]


def spread(count: int) -> range:
    """The indices of a few evenly spaced samples."""
    return range(0, count, max(1, count // SAMPLES))[:SAMPLES]


def captioned(source: Stored, caption: str) -> tuple[str, bytes]:
    return f"{caption}\n{Path(str(source)).name}", Canvas(source, THUMBNAIL_SIDE).as_jpeg()


def plain_sections(scores: Scores, found: Any) -> list[Section]:
    return [result_table(scores, {key: key for key in found.headline()})]


def result_table(scores: Scores, columns: dict[str, str]) -> Table:
    """Each split's scores above its baseline's. `columns` gives the title of each key."""
    rows = []
    for split, part in scores.items():
        rows.append([f"{split} ({counted(part['pictures'], 'picture')})", *(figure(part[key]) for key in columns)])
        if baseline := part["baseline"]:
            rows.append([f"{split}, {baseline['name']}", *(figure(baseline.get(key)) for key in columns)])
    return Table("Result", ["split", *columns.values()], rows)
