"""What each task supplies for a run: its data, head, recipe and scores."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..datasets.cache import CACHE_BYTES, PictureCache
from ..datasets.dataset import DataSet
from ..datasets.labels.none import UNLABELLED
from ..datasets.names import mirrored_pair
from ..datasets.reading import read_labels
from ..datasets.splits import with_validation
from ..datasets.trained_on import record_of, split_changes, was_trained_on
from ..engine.model import Model
from ..engine.objective import Objective
from ..engine.recipe import Recipe
from ..engine.report import Section
from ..engine.starting import Start
from ..inference.description import TrainedOn
from ..messages import UserError, say
from ..options import DataOptions, FilePath, Task, TrainOptions
from .blank import HeadPlan
from .scoring import KINDS

SomeOptions = TypeVar("SomeOptions", bound=TrainOptions)
SomeSet = TypeVar("SomeSet", bound=DataSet)
CHECKED_FIRST = 5000
# Cached pictures keep this much more detail than the input, for the views that zoom in.
CACHE_HEADROOM = 1.4


@dataclass
class Outcome:
    title: str
    metrics: dict[str, Any]
    remarks: list[str]
    """What chose the weights, and what else to know before trusting the scores."""
    sections: list[Section]
    notes: list[str] = field(default_factory=list)
    """What was wrong with the data."""
    files: dict[Path, bytes] = field(default_factory=dict)
    curve_ends: dict[str, float | None] = field(default_factory=dict)


class Trainer(ABC, Generic[SomeOptions]):
    """A run calls these methods in their order here."""

    task: Task
    objective: Objective
    recipe: Recipe
    fingerprint: str
    cache: PictureCache
    cache_share = 1.0
    untimed_seconds = 0.0
    """The part of `set_up` that --minutes does not count."""
    demo_minutes = 0.75
    version_1 = False
    dataset: DataSet
    earlier: TrainedOn | None = None

    def __init__(self, options: SomeOptions, folder: Path, name: str | None = None) -> None:
        """`name` is given to one of several heads that train together."""
        self.options, self.folder = options, folder
        self.joint, self.name = name is not None, name or options.head or ""

    @abstractmethod
    def defaults(self) -> tuple[str, int]:
        """The backbone and the resolution."""

    def plans(self) -> list[HeadPlan]:
        """The heads, as far as the options tell."""
        return [
            HeadPlan(
                self.task, getattr(self.options, "framework", None), None, getattr(self.options, "proposals", None)
            )
        ]

    @abstractmethod
    def write_demo(self, root: Path) -> None: ...

    def use_demo_options(self) -> None:
        """A demo is short, and downloads nothing."""
        options = self.options
        say("This is a demo on generated shapes.")
        minutes = None if options.epochs else options.minutes or self.demo_minutes
        weights = "none" if options.weights == "auto" and not options.init else options.weights
        self.options = replace(options, minutes=minutes, weights=weights)

    def choose_heads(self, model: Model) -> list[str]:
        """The heads to train: the one that was named, else the model's one head of this task, else a new one."""
        own = [name for name, head in model.heads.items() if head.task == self.task]
        if len(own) > 1 and not self.name:
            raise UserError(f"{self.options.init} has several such heads. Choose one with --head: {', '.join(own)}.")
        if not self.name and not own and self.task in model.heads:
            raise UserError(f"{self.options.init} has another kind of head called {self.task}. Give --head a new name.")
        self.name = self.name or next(iter(own), self.task)
        self.earlier = getattr(model.heads.get(self.name), "trained_on", None)
        return [self.name]

    def resolution(self, model: Model) -> int:
        return self.options.resolution or model.resolution

    @abstractmethod
    def set_up(self, start: Start, data: Path) -> None:
        """Reads the data, gives the model its head, and sets the objective, recipe, fingerprint and cache."""

    def prepare(self, start: Start) -> bool:
        """What comes before the loop. True if that leaves the loop nothing to do."""
        return False

    @abstractmethod
    def settle(self, model: Model) -> None:
        """Makes the choices that need the validation split. The model is then saved."""

    @abstractmethod
    def conclude(self, model: Model) -> Outcome: ...

    def path(self, name: str) -> Path:
        """A file of this head's in the run folder."""
        path = self.folder / name
        return path.with_name(f"{self.name}.{path.name}") if self.joint else path

    def read_data(self, task: Task | None, data: FilePath, hold_out: bool = True, **changes: Any) -> DataSet:
        kind = KINDS[task] if task else UNLABELLED
        whole = read_labels(data, kind, DataOptions.of(self.options, **changes), version_1=self.version_1)
        if not hold_out:
            return whole
        trained = was_trained_on(whole.splits["train"].files, self.earlier) if "train" in whole.splits else None
        dataset = with_validation(whole, trained, version_1=self.version_1)
        if self.version_1 and dataset.held_out:
            dataset = replace(dataset, held_out=" ".join([dataset.held_out, *split_changes(whole, dataset)]))
        return dataset

    def record(self, model: Model) -> None:
        """Keeps the preprocessing and the training pictures in the model."""
        model.head(self.name).trained_on = record_of(self.dataset, self.objective.pictures, self.earlier)

    def checked(self, dataset: SomeSet, side: int, more: int = 0) -> SomeSet:
        """Describes the data and makes the cache, with room for `more`. A small set is decoded now, as a check."""
        say(dataset.headline())
        say(
            "  Pictures: " + ", ".join(f"{split} {len(pictures):,}" for split, pictures in dataset.splits.items()) + "."
        )
        for line in dataset.remarks():
            say(f"  {line}")
        if self.options.flip is None:
            if pair := mirrored_pair(dataset.classes):
                say(f"Pictures are not mirrored, since {pair[0]} would become {pair[1]}. --flip overrules that.")
            self.options = replace(self.options, flip=not pair)
        count = len(dataset.splits.get("train", ())) + more
        self.cache = PictureCache(
            count, round(CACHE_HEADROOM * side), int(self.cache_share * CACHE_BYTES), dataset.bit_depth
        )
        if "train" in dataset.splits and is_small(dataset):
            held_out = [source for split in dataset.splits if split != "train" for source in dataset.sources(split)]
            dataset = dataset.without(self.cache.check(dataset.sources("train"), held_out))  # type: ignore[assignment]
        if "train" not in dataset.splits or "val" not in dataset.splits:
            apart = "are not of one spot" if self.task == "geolocate" else "do not look alike"
            raise UserError(f"{dataset.root} needs a training split with at least two pictures that {apart}.")
        self.fingerprint = dataset.fingerprint(by_content=is_small(dataset))
        return dataset


def is_small(dataset: DataSet) -> bool:
    return sum(map(len, dataset.splits.values())) <= CHECKED_FIRST
