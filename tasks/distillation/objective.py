"""Batches whose targets are the teacher's outputs on the same crops."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ...datasets.views import View, render
from ...engine.recipe import Position
from ...messages import UserError
from ..pooled.objective import PooledObjective
from .teacher import Teacher

KEPT_BYTES = 1 << 30
# Python's own cost of a kept row.
ROW_OVERHEAD_BYTES = 300


@dataclass
class TeachingObjective(PooledObjective):
    """Each picture has a few fixed views, the first of them whole. The teacher is asked about each only once."""

    teacher: Teacher
    columns: np.ndarray | slice
    """The teacher's outputs that the student learns."""
    views: int
    seed: int
    _kept: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        number = int(position.epoch) % self.views if self.views else None
        pixels, targets = self._viewed(indices, number, random)
        return self.coloured(pixels, random), targets

    def plain_batch(self, indices: list[int]) -> tuple[Tensor, Tensor]:
        return self._viewed(indices, 0, np.random.default_rng(0))

    def _viewed(self, indices: list[int], number: int | None, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        indices, decoded = self.readable(indices)
        views = [self._view(index, number, random) for index in indices]
        rows = [None if number is None else self._kept.get((index, number)) for index in indices]
        missing = [place for place, row in enumerate(rows) if row is None]
        side = self.teacher.network.description.resolution
        shown = render([decoded[place] for place in missing], [views[place] for place in missing], side)
        for place, row in zip(missing, self._ask(shown.numpy()), strict=True):
            rows[place] = row
            if number is not None and len(self._kept) * (row.nbytes + ROW_OVERHEAD_BYTES) < KEPT_BYTES:
                self._kept[indices[place], number] = row
        pixels = shown if side == self.side and len(missing) == len(rows) else render(decoded, views, self.side)
        return pixels, torch.from_numpy(np.array(rows)).float()

    def _view(self, index: int, number: int | None, random: np.random.Generator) -> View:
        if number is None:
            return self.cropping.view(random)
        return self.cropping.view(np.random.default_rng([self.seed, index, number])) if number else View()

    def _ask(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Always in batches of one size, so that an answer does not depend on what else was missing."""
        network, size, rows = self.teacher.network, min(8, self.teacher.network.batch_size), []
        for start in range(0, len(pixels), size):
            part = pixels[start : start + size]
            answers = network.answer(np.resize(part, (size, *part.shape[1:])))[: len(part)]
            rows += [answer[self.teacher.name][0][self.columns] for answer in answers]
        if not all(np.isfinite(row).all() for row in rows):
            raise UserError("The teacher put out numbers that are not finite. Check its file, and --teacher-norm.")
        is_softmax = self.teacher.head.task in ("classify", "geolocate")
        return [(np.log(row.clip(1e-30)) if is_softmax else row).astype(np.float16) for row in rows]
