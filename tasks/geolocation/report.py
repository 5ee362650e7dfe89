"""A geolocation model's part of the report, with its maps."""

import json
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ...engine.sections import Chart, Gallery, Section
from ..report_parts import Scores, captioned, result_table, spread
from . import s2
from .scoring import THRESHOLDS_KM, PlaceFindings

MOST_CELLS_DRAWN, MOST_ERRORS_DRAWN = 5000, 400
CLOSE_UP_DEGREES = 30
CREDIT = "Coastlines: Natural Earth."


def place_sections(scores: Scores, found: PlaceFindings) -> list[Section]:
    columns = {f"within_{km}km": f"{km:,} km" for km in THRESHOLDS_KM} | {"median_km": "median error, km"}
    sources, errors = found.examples.sources(), found.errors_km
    samples = [captioned(sources[index], f"{errors[index]:,.1f} km off") for index in spread(len(sources))]
    return [result_table(scores, columns), _cell_map(found), _error_map(found), Gallery("Validation photos", samples)]


def _cell_map(found: PlaceFindings) -> Chart:
    tokens, centres = found.head.classes, np.array(found.head.centres)
    figure, panels = _world(centres)
    outlines = [s2.outline(token) for token in tokens[:: 1 + len(tokens) // MOST_CELLS_DRAWN]]
    for axes in panels:
        axes.add_collection(_lines(outlines, colors="#1f77b4", linewidths=0.6))
        axes.scatter(centres[:, 1], centres[:, 0], s=5, color="#d62728", linewidths=0, zorder=3)
    return Chart(f"The {len(tokens):,} cells", figure, f"A dot is the mean place of a cell's training photos. {CREDIT}")


def _error_map(found: PlaceFindings) -> Chart:
    shown = slice(None, None, 1 + len(found.answers) // MOST_ERRORS_DRAWN)
    truth, guesses, errors = found.examples.labels[shown], np.array(found.answers)[shown], found.errors_km[shown]
    figure, panels = _world(np.concatenate([truth, guesses]))
    for axes in panels:
        axes.add_collection(_lines(list(np.stack([truth, guesses], 1)), colors="#555", linewidths=0.4, alpha=0.3))
        dots = axes.scatter(truth[:, 1], truth[:, 0], 12, errors.clip(1), norm="log", vmin=1, vmax=2e4, zorder=3)
    figure.colorbar(dots, ax=panels, label="error, km", shrink=0.7, pad=0.01)
    return Chart("Errors", figure, f"A line leads from where a validation photo was taken to the prediction. {CREDIT}")


def _world(places: np.ndarray) -> tuple[Figure, list[Axes]]:
    """The whole world and, where the places lie close together, their surroundings."""
    close = np.ptp(places, axis=0).max() < CLOSE_UP_DEGREES
    figure = Figure(figsize=(10, 3.4 if close else 5), layout="constrained")
    panels = list(figure.subplots(1, 1 + close, squeeze=False, width_ratios=[2, 1][: 1 + close])[0])
    coasts = json.loads(Path(__file__).with_name("coastlines.json").read_text(encoding="utf-8"))["tenths_of_degrees"]
    for axes in panels:
        lines = [np.reshape(line, (-1, 2)).cumsum(0) / 10 for line in coasts]
        axes.add_collection(_lines(lines, colors="#aab", linewidths=0.7))
    panels[0].set(xlim=(-180, 180), ylim=(-90, 90), aspect="equal", xticks=[], yticks=[])
    if close:
        margin = 0.2 * np.ptp(places, axis=0).max() + 0.005
        (south, west), (north, east) = places.min(0) - margin, places.max(0) + margin
        panels[1].set(xlim=(west, east), ylim=(south, north))
    return figure, panels


def _lines(paths: list[np.ndarray], **style: object) -> LineCollection:
    """A line that crosses the antimeridian leaves the map at one side and comes back at the other."""
    unwrapped = [np.column_stack([np.unwrap(path[:, 1], period=360), path[:, 0]]) for path in paths]
    beyond = [line - [360 * np.sign(line[:, 0].mean()), 0] for line in unwrapped if np.abs(line[:, 0]).max() > 180]
    return LineCollection(unwrapped + beyond, **style)  # type: ignore[arg-type]
