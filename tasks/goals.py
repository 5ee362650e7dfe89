"""What a run is to learn: for each head a task, its options, and how its data is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..datasets.dataset import DataSet, LabelKind
from ..datasets.reading import read_labels
from ..datasets.splits import with_validation
from ..datasets.trained_on import split_changes, was_trained_on, without_trained
from ..engine.model import Model
from ..engine.plan import Plan
from ..inference.description import TrainedOn
from ..messages import UserError, say
from ..options import DataOptions, FilePath
from .task import Task
from .trainer import Job

Planner = Callable[[Job], Plan]


@dataclass(frozen=True)
class Reader:
    data: FilePath
    options: DataOptions
    version_1: bool
    """The run began under that format version."""
    earlier: TrainedOn | None
    """What the starting head was trained on."""
    from_version_1: bool = False
    """The starting head is too old to tell."""

    def labels(self, kind: LabelKind[Any], data: FilePath | None = None, **changes: Any) -> DataSet[Any]:
        return read_labels(data or self.data, kind, replace(self.options, **changes), version_1=self.version_1)

    def divided(self, whole: DataSet[Any]) -> DataSet[Any]:
        """With a val that the starting head has not seen."""
        whole = without_trained(whole, self.earlier)
        undivided = "train" in whole.splits and "val" not in whole.splits
        trained = was_trained_on(whole.splits["train"].files, self.earlier) if undivided else None
        dataset = with_validation(whole, trained, version_1=self.version_1)
        if dataset.held_out and (self.version_1 or self.from_version_1):
            changes = split_changes(whole, dataset if self.version_1 else with_validation(whole, version_1=True))
            if self.version_1:
                return replace(dataset, held_out=" ".join([dataset.held_out, *changes]))
            warning = (
                " The starting model's release split this folder differently. If it trained here, val is flattered."
            )
            return replace(dataset, caveat=(dataset.caveat + warning * bool(changes)).strip())
        return dataset


@dataclass(frozen=True)
class Goal:
    task: Task
    options: Any
    read: Callable[[Reader], tuple[DataSet[Any], Planner]]
    """Gives the data, and what makes a plan of it once the model is there."""

    def head_name(self, init: Model | None) -> str:
        """The head that was named, else the starting model's one head of this task, else a new one."""
        heads, name = init.heads if init else {}, self.task.name
        own = [key for key, head in heads.items() if head.task == name]
        if len(own) > 1 and not self.options.head:
            raise UserError(f"{self.options.init} has several such heads. Choose one with --head: {', '.join(own)}.")
        if not self.options.head and not own and name in heads:
            raise UserError(f"{self.options.init} has another kind of head called {name}. Give --head a new name.")
        return self.options.head or next(iter(own), name)


def from_labels(task: Task, options: Any) -> Goal:
    return Goal(task, options, lambda reader: (reader.divided(reader.labels(task.labels)), task.trainer.plan))


def write_demo(task: Task, root: Path) -> Path:
    if not task.write_demo:
        raise UserError(f"{task.name} has no demo set. Add --data FOLDER.")
    task.write_demo(root)
    return root


def describe(dataset: DataSet[Any], head: str = "") -> None:
    say(f"Head {head}: " * bool(head) + dataset.headline())
    sizes = ", ".join(f"{split} {len(pictures):,}" for split, pictures in dataset.splits.items())
    for line in (f"Pictures: {sizes}.", *dataset.remarks()):
        say(f"  {line}")
