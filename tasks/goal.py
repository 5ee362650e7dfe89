"""One head that a run is to train: its task, its options, and how its data is read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..datasets.dataset import DataSet, LabelKind
from ..datasets.reading import read_labels
from ..datasets.splits import with_validation
from ..datasets.trained_on import split_changes, was_trained_on, without_trained
from ..engine.model import Head, Model
from ..engine.plan import Plan
from ..inference.description import TrainedOn
from ..messages import UserError
from ..options import DataOptions, FilePath
from .task import Task
from .trainer import Job

OTHER_SPLIT = " The starting model's release split this folder differently. If it trained here, val is flattered."


@dataclass
class Goal:
    task: Task
    options: Any
    init: Model | None
    format_version: int
    """That under which the run began."""

    @property
    def version_1(self) -> bool:
        return self.format_version == 1

    @property
    def name(self) -> str:
        """The head that was named, else the starting model's one head of this task, else a new one."""
        heads, name = self.init.heads if self.init else {}, self.task.name
        own = [key for key, head in heads.items() if head.task == name]
        if len(own) > 1 and not self.options.head:
            raise UserError(f"{self.options.init} has several such heads. Choose one with --head: {', '.join(own)}.")
        if not self.options.head and not own and name in heads:
            raise UserError(f"{self.options.init} has another kind of head called {name}. Give --head a new name.")
        return self.options.head or next(iter(own), name)

    @property
    def trained(self) -> Head | None:
        return self.init.heads.get(self.name) if self.init else None

    @property
    def seen(self) -> TrainedOn | None:
        """The pictures that the run knows before it starts."""
        return self.trained.trained_on if self.trained else None

    def write_demo(self, root: Path) -> None:
        if not self.task.write_demo:
            raise UserError(f"{self.task.name} has no demo set. Add --data FOLDER.")
        self.task.write_demo(root)

    def read(self, data: FilePath) -> DataSet[Any]:
        return self.divided(self.labels(data, self.task.labels))

    def outputs(self, dataset: DataSet[Any]) -> int | None:
        """How many the head will have, if that is known before planning."""
        return len(dataset.classes) or None

    def plan(self, job: Job) -> Plan:
        return self.task.trainer.plan(job)

    def labels(self, data: FilePath, kind: LabelKind[Any], **changes: Any) -> DataSet[Any]:
        return read_labels(data, kind, DataOptions.of(self.options, **changes), version_1=self.version_1)

    def divided(self, whole: DataSet[Any]) -> DataSet[Any]:
        """With a val that the starting head has not seen."""
        earlier = self.seen
        whole = without_trained(whole, earlier)
        undivided = "train" in whole.splits and "val" not in whole.splits
        trained = was_trained_on(whole.splits["train"].files, earlier) if undivided else None
        dataset = with_validation(whole, trained, version_1=self.version_1)
        if dataset.held_out and self.version_1:
            return replace(dataset, held_out=" ".join([dataset.held_out, *split_changes(whole, dataset)]))
        too_old_to_tell = dataset.held_out and self.trained and not earlier
        if too_old_to_tell and split_changes(whole, with_validation(whole, version_1=True)):
            return replace(dataset, caveat=(dataset.caveat + OTHER_SPLIT).strip())
        return dataset
