"""A plan: the small parts that together say how a model is trained and scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from ..datasets.cache import PictureCache
from ..sizes import Size
from .feeding import batch_indices
from .history import Row
from .model import Maps, Model
from .recipe import Position, Recipe
from .sections import Section


class Targets(ABC):
    """Batches of pictures with what the model should say about them, and the loss."""

    head: str
    cache: PictureCache

    @abstractmethod
    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> Any:
        """Pixels and targets. Must depend on the arguments alone, and may run in another process."""

    def complete(self, batch: Any) -> Any:
        """What is left for the main process. Gives tensors, in any nesting of tuples."""
        return batch

    def head_losses(self, model: Model, maps: Maps, size: Size, wanted: Any) -> dict[str, Tensor]:
        raise NotImplementedError

    def losses(self, model: Model, batch: Any) -> dict[str, Tensor]:
        pixels, wanted = batch
        maps = model.backbone(pixels, model.head(self.head).last_stride)
        return self.head_losses(model, maps, Size.of_batch(pixels.shape), wanted)


@dataclass
class Outcome:
    title: str
    metrics: dict[str, Any]
    remarks: list[str]
    """What chose the weights, and what else to know before trusting the scores."""
    sections: list[Section] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was wrong with the data."""
    files: dict[Path, bytes] = field(default_factory=dict)
    curve_ends: Row = field(default_factory=dict)


class Evaluator(ABC):
    @abstractmethod
    def validate(self, model: Model) -> Row:
        """Quick scores for the curves, named `val_…`, the main one first. They choose nothing."""

    @abstractmethod
    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        """Makes the choices that need val. What it returns gives the scores, once the model is saved."""


class FirstFit(NamedTuple):
    candidates: dict[str, Model] = {}  # noqa: RUF012
    """Models that the end of the run is compared with."""
    finished: bool = False
    """It leaves the loop nothing to do."""


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    pictures: Sequence[Any]
    """The training pictures, as messages should name them."""
    targets: Targets
    evaluator: Evaluator
    fingerprint: str = ""
    """Changes when the data does."""
    sampler: Callable[[int, Position, int], list[int]] | None = None
    """The pictures of a step, from its number, position and size. By default, shuffled epochs."""
    first_fit: Callable[["Plan"], FirstFit] = field(default=lambda plan: FirstFit())
    untimed_seconds: float = 0.0
    """The part of planning that --minutes does not count."""

    def sample(self, step: int, position: Position, size: int) -> list[int]:
        if self.sampler:
            return self.sampler(step, position, size)
        return batch_indices(step, size, len(self.pictures), self.recipe.seed)
