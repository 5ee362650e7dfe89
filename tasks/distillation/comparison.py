"""The student beside its teacher. Never imports torch."""

from typing import Any

from ...messages import figure
from ..scoring import METRICS

MODELS = {
    "student": "student",
    "teacher": "teacher",
    "undistilled": "undistilled backbone",
    "labels": "teacher's labels",
}


def side_by_side(metrics: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The columns and rows of a table."""
    names = [name for name in METRICS[metrics["task"]] if metrics[name] is not None]
    rows = []
    for key, title in MODELS.items():
        if part := metrics.get(key):
            costs = (part.get(name) for name in ("mult_adds", "parameters"))
            latency = f"{part['latency_ms']:.1f} in {part['runtime']}" if "runtime" in part else ""
            rows.append(
                [
                    title,
                    *(figure(part.get(name)) for name in names),
                    *(f"{cost / 1e6:,.2f}" if cost else "" for cost in costs),
                    latency,
                ]
            )
    return ["", *(name.replace("_", " ") for name in names), "M mult-adds", "M parameters", "ms a picture"], rows
