"""What a task is. Scoring an exported file needs only this side of it, which never imports torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..datasets.dataset import DataSet, Examples, LabelKind
from ..datasets.names import compare_classes, match_names
from ..inference.answering import answered
from ..inference.description import HeadDescription
from ..inference.network import Network
from .registry import task_module

if TYPE_CHECKING:
    from .trainer import Trainer


@dataclass
class Findings(ABC):
    """What a head says about a split's readable pictures, beside their labels."""

    head: HeadDescription
    dataset: DataSet[Any]
    split: str
    examples: Examples[Any]
    answers: list[Any]
    """Each picture's, as `keeper` left it."""

    @classmethod
    def keeper(cls, head: HeadDescription, dataset: DataSet[Any]) -> Callable[[Any, Any], Any]:
        """Gives what scoring needs of an answer and its label. The answers of a large split would not fit in memory."""
        return lambda answer, label: answer[0]

    @abstractmethod
    def headline(self) -> dict[str, Any]:
        """The scores alone."""

    def details(self) -> dict[str, Any]:
        """The baseline, and each class's scores."""
        return {"baseline": None}

    def metrics(self) -> dict[str, Any]:
        place = {"task": self.head.task, "split": self.split, "pictures": len(self.examples)}
        return place | self.headline() | self.details()

    def results_file(self) -> bytes | None:
        """The answers in the field's own format, where there is one."""
        return None


@dataclass(frozen=True)
class Task:
    name: str
    labels: LabelKind[Any]
    metrics: tuple[str, ...]
    """Higher is better, and the main one is first."""
    findings: type[Findings]
    write_demo: Callable[[Path], None] | None = None
    unknown_classes: str = "they are not scored"
    """What becomes of the data's classes that a model lacks."""

    @property
    def trainer(self) -> "Trainer":
        """TRAINER of the task's one file, or of its folder's trainer.py."""
        home = task_module(self.name)
        return getattr(home, "TRAINER", None) or import_module(".trainer", home.__name__).TRAINER

    def score(self, network: Network, head: str, dataset: DataSet[Any], split: str, most: int | None = None) -> Any:
        """The Findings on up to `most` pictures. Open a detector with FAINTEST_SCORE and every label."""
        dataset = dataset.with_split(split, [split], most)
        answers = answered(network, head, dataset.sources(split))
        return self.judge(network.description.heads[head], dataset, split, answers)

    def judge(
        self, head: HeadDescription, dataset: DataSet[Any], split: str, answers: Iterable[tuple[int, Any]]
    ) -> Any:
        """`answers` are pairs of a picture's index and its answer."""
        examples, keep = dataset.splits[split], self.findings.keeper(head, dataset)
        rows = {index: keep(answer, examples.labels[index]) for index, answer in answers}
        return self.findings(head, dataset, split, examples.take(np.fromiter(rows, int)), list(rows.values()))

    def check_classes(self, head: HeadDescription, dataset: DataSet[Any]) -> None:
        if dataset.classes:
            places = class_places(head, dataset)
            compare_classes(head.classes, dataset.classes, places, dataset.root, self.unknown_classes)

    def fits(self, head: HeadDescription, dataset: DataSet[Any]) -> bool:
        """Whether the data can score the head."""
        return not dataset.classes or bool((class_places(head, dataset) >= 0).any())


def class_places(head: HeadDescription, dataset: DataSet[Any]) -> np.ndarray:
    """Each of the data's classes' place in the head, or -1."""
    return match_names(dataset.classes, head.classes, dataset.wordnet_ids, head.wordnet_ids)
