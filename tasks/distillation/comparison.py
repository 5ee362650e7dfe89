"""The student beside its teacher."""

from pathlib import Path
from typing import Any

from ...engine.model import Model
from ...engine.plan import Outcome
from ...engine.sections import Table
from ...inference.timing import latency_ms
from ...messages import figure
from ...teachers.teacher import Teacher
from ..registry import task_named
from ..trainer import Job

MODELS = {
    "student": "student",
    "teacher": "teacher",
    "undistilled": "undistilled backbone",
    "labels": "teacher's labels",
}


def compared(
    outcome: Outcome, job: Job, model: Model, teacher: Teacher, agreement: float | None, others: dict[str, Any]
) -> Outcome:
    """`others` has scores on the same pictures, the teacher's among them."""
    metrics, names = outcome.metrics, job.task.metrics
    metrics |= {name: metrics.get(name) for name in names} | {"agreement": agreement}
    metrics |= {key: {name: scores[name] for name in names} for key, scores in ({"student": metrics} | others).items()}
    for key, side in (("student", Teacher.of(model.only([job.name]), None)), ("teacher", teacher)):
        metrics[key] = (
            metrics.get(key, {}) | side.cost() | {"latency_ms": latency_ms(side.network), "runtime": side.runtime}
        )
    note = f"Agreement with the teacher on held-out pictures: {figure(agreement)}."
    outcome.sections.insert(0, Table("Student and teacher", *side_by_side(metrics), note=note))
    outcome.title = f"A student of {Path(str(job.options.teacher)).name}"
    return outcome


def side_by_side(metrics: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The columns and rows of a table."""
    names = [name for name in task_named(metrics["task"]).metrics if metrics[name] is not None]
    rows = []
    for key, title in MODELS.items():
        if part := metrics.get(key):
            costs = (part.get(name) for name in ("mult_adds", "parameters"))
            latency = f"{part['latency_ms']:.1f} in {part['runtime']}" if "runtime" in part else ""
            millions = (f"{cost / 1e6:,.2f}" if cost else "" for cost in costs)
            rows.append([title, *(figure(part.get(name)) for name in names), *millions, latency])
    against = " against the teacher" * ("scored_against" in metrics)
    return [
        "",
        *(name.replace("_", " ") + against for name in names),
        "M mult-adds",
        "M parameters",
        "ms a picture",
    ], rows
