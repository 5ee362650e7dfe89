"""What a task gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from .feeding import batch_indices
from .history import Row
from .model import Head, Maps, Model
from .recipe import Position


class Objective(ABC):
    pictures: Sequence[Any]
    """The training pictures, as messages should name them."""

    def choose(self, step: int, position: Position, batch_size: int, seed: int) -> list[int]:
        """The pictures of a step."""
        return batch_indices(step, batch_size, len(self.pictures), seed)

    @abstractmethod
    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> Any:
        """Tensors, in any nesting of tuples. Must depend on the arguments alone."""

    @abstractmethod
    def losses(self, model: Model, batch: Any) -> dict[str, Tensor]: ...

    @abstractmethod
    def validate(self, model: Model) -> Row:
        """Quick scores for the curves, named `val_…`, the main one first. They choose nothing."""


class HeadObjective(Objective):
    """Trains one head. A batch is its pixels and its targets."""

    head: str

    @abstractmethod
    def head_losses(self, head: Head, maps: Maps, side: int, targets: Any) -> dict[str, Tensor]: ...

    def losses(self, model: Model, batch: tuple[Tensor, Any]) -> dict[str, Tensor]:
        pixels, targets = batch
        head = model.head(self.head)
        return self.head_losses(head, model.backbone(pixels, head.last_stride), pixels.shape[1], targets)
