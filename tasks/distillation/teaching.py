"""What every kind of student shares: its data, its demo set, and its comparison with the teacher."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets.demo.singles import write_attribute_demo, write_class_demo, write_place_demo
from ...datasets.names import match_names
from ...engine.model import Model
from ...engine.network import TorchNetwork
from ...engine.report import Table
from ...inference.timing import latency_ms
from ...messages import UserError, some_of
from ...options import DistillOptions, Task
from ..scoring import METRICS
from ..trainer import Outcome
from .comparison import side_by_side
from .teacher import Teacher

DEMOS: dict[Task, Callable[[Path], None]] = {
    "classify": write_class_demo,
    "geolocate": write_place_demo,
    "attributes": write_attribute_demo,
    "embed": write_attribute_demo,
}


def chosen_outputs(teacher: Teacher, wanted: list[str] | None) -> np.ndarray:
    """The places of the teacher's classes that `--classes` names, or of all."""
    known = teacher.head.classes
    if not wanted:
        return np.arange(len(known))
    if teacher.head.task in ("geolocate", "embed"):
        raise UserError("--classes is for a teacher of classes, attributes or boxes.")
    names = [name.strip() for entry in wanted for name in ([entry] if entry in known else entry.split(","))]
    places = match_names(names, known)
    if (places < 0).any():
        raise UserError(f"The teacher has no class {names[places.argmin()]!r}. It has: {some_of(known, 80)}.")
    if teacher.head.task == "classify" and len(set(places)) < 2:
        raise UserError("A classifier needs at least two --classes.")
    return np.unique(places)


def teacher_fingerprint(options: DistillOptions) -> str:
    path = Path(options.teacher or "")
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def compare(
    outcome: Outcome, student: Model, teacher: Teacher, agreement: float, others: dict[str, dict[str, Any]]
) -> None:
    """Adds the comparison to the outcome. `others` has scores on the same pictures, the teacher's among them."""
    metrics, cost, names = outcome.metrics, student.cost(), METRICS[teacher.head.task]
    metrics |= {name: metrics.get(name) for name in names} | {"agreement": agreement}
    metrics |= {key: {name: scores[name] for name in names} for key, scores in ({"student": metrics} | others).items()}
    ours = Teacher(TorchNetwork(student), "PyTorch", cost.mult_adds.total(), cost.parameters.total())
    for key, side in (("student", ours), ("teacher", teacher)):
        costs = {"mult_adds": side.mult_adds, "parameters": side.parameters}
        metrics[key] = metrics.get(key, {}) | costs | {"latency_ms": latency_ms(side.network), "runtime": side.runtime}
    note = f"Agreement with the teacher on held-out pictures: {agreement:.3f}."
    outcome.sections.insert(0, Table("Student and teacher", *side_by_side(metrics), note=note))
