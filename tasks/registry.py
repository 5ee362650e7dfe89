"""Every task, in one line each. A task's code is imported when it is first needed."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from .. import options
from ..messages import UserError

if TYPE_CHECKING:
    from .task import Task


class Entry(NamedTuple):
    module: str
    """It gives TASK."""
    flags: type[options.TrainOptions] | None = options.TaskOptions
    """The options of its command, or None for a task that is learnt only from a teacher."""
    demo_head: str | None = None
    """Its head's name in the multitask demo, if it takes part."""


TASKS = {
    "detect": Entry("detection", options.DetectOptions, "shapes"),
    "classify": Entry("classification", options.ClassifyOptions, "kind"),
    "geolocate": Entry("geolocation", options.GeolocateOptions),
    "attributes": Entry("attributes", options.AttributesOptions, "looks"),
    "embed": Entry("embeddings", None),
}


def task_named(name: str) -> "Task":
    return task_module(name).TASK


def task_module(name: str) -> ModuleType:
    if name not in TASKS:
        raise UserError(f"There is no task {name!r}. This release has: {', '.join(TASKS)}.")
    return import_module(f".{TASKS[name].module}", __package__)


def training_commands() -> dict[str, type[options.TrainOptions]]:
    own = {name: entry.flags for name, entry in TASKS.items() if entry.flags}
    return own | {"distill": options.DistillOptions, "multitask": options.MultitaskOptions}
