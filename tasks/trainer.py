"""A task's trainer: it turns a job, which is options and data, into a plan."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..backbone.contract import Backbone
from ..datasets.cache import CACHE_BYTES, PictureCache
from ..datasets.dataset import DataSet
from ..datasets.names import mirrored_pair
from ..engine.model import Head, Model
from ..engine.model_file import FORMAT_VERSION
from ..engine.plan import Plan
from ..engine.recipe import Recipe
from ..engine.starting import Start, adapt_recipe
from ..inference.description import TrainedOn
from ..messages import UserError, say, some_of
from ..sizes import Size
from .report_parts import Sections
from .task import Task

CHECKED_FIRST = 5000
# Cached pictures keep this much more detail than the input, for the views that zoom in.
CACHE_HEADROOM = 1.4


@dataclass(frozen=True)
class Job:
    """One head to train."""

    task: Task
    name: str
    options: Any
    dataset: DataSet[Any]
    trained: Head | None
    """The starting model's head of that name."""
    start: Start
    folder: Path
    heads: int = 0
    """How many train together in a multitask run."""
    teacher_features: bool = False
    """The head also learns a teacher's features."""
    format_version: int = FORMAT_VERSION
    """That under which the run began. A resumed run must make the choices that it made then."""

    @property
    def earlier(self) -> TrainedOn | None:
        return self.trained.trained_on if self.trained else None

    def path(self, name: str) -> Path:
        """A file of this head's in the run folder."""
        path = self.folder / name
        return path.with_name(f"{self.name}.{path.name}") if self.heads else path

    def cache(self, count: int, side: float) -> PictureCache:
        return PictureCache(count, round(side), CACHE_BYTES // (self.heads or 1), self.start.model.bit_depth)

    def checked(self, more: int = 0, side: float = 0) -> tuple["Job", PictureCache]:
        """With a cache that has room for `more`. A small set is decoded now, and what cannot be is left out."""
        dataset, model = self.dataset, self.start.model
        cache = self.cache(len(dataset.splits.get("train", ())) + more, CACHE_HEADROOM * max(side, model.size.side))
        if "train" in dataset.splits and len(dataset) <= CHECKED_FIRST:
            held_out = [source for split in dataset.splits if split != "train" for source in dataset.sources(split)]
            dataset = dataset.without(cache.check(dataset.sources("train"), held_out))
        if "train" not in dataset.splits or "val" not in dataset.splits:
            raise UserError(f"{dataset.root} needs a training split with at least two pictures of different scenes.")
        return replace(self, dataset=dataset), cache

    def fingerprint(self) -> str:
        return self.dataset.fingerprint(by_content=len(self.dataset) <= CHECKED_FIRST)

    def attach(self, head: Head, recipe: Recipe) -> Recipe:
        """Gives the model its head, and returns the recipe as the options and the start change it."""
        model, flip = self.start.model, self.options.flip
        if flip is None and (pair := mirrored_pair(head.description().classes)):
            say(f"Pictures are not mirrored, since {pair[0]} would become {pair[1]}. --flip overrules that.")
            flip = False
        if recipe.resize not in (None, model.resize) and model.heads.keys() - {self.name}:
            raise UserError(f"{self.options.init} sees only a picture's middle, and {self.name} needs the whole.")
        model.resize = recipe.resize or model.resize
        model.antialias |= self.format_version < 5
        model.set_head(self.name, head)
        recipe = replace(recipe, flip=flip is not False, colour=recipe.colour * self.options.colour)
        return adapt_recipe(recipe, self.start, self.options)

    def say_changes(self, new: Sequence[str], dropped: Sequence[str]) -> None:
        gained, lost = (some_of(names, 20) or "none" for names in (new, dropped))
        say(f"Fine-tuning {self.name}. New classes: {gained}. Dropped: {lost}.")


class Trainer(ABC):
    heads: tuple[type[Head], ...]
    sections: Sections
    demo_minutes = 0.75

    @abstractmethod
    def size(self, options: Any) -> tuple[str, int]:
        """The default backbone and resolution."""

    @abstractmethod
    def completed(self, options: Any, init: Model | None, trained: Head | None) -> Any:
        """The options, with what follows from a demo or from the starting model."""

    def pretrained(self, options: Any) -> Model | None:
        """The package's own backbone and head, where the options choose no other."""
        return None

    @abstractmethod
    def untrained(self, options: Any, backbone: Backbone, size: Size, outputs: int | None) -> Head:
        """A head whose cost can be measured, by default with the paper's number of outputs."""

    @abstractmethod
    def plan(self, job: Job) -> Plan: ...
