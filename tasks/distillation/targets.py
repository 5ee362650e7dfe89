"""Batches whose targets are the teacher's answers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...datasets.views import View, render
from ...engine.recipe import Position
from ...messages import UserError
from ...teachers.teacher import Teacher
from ..linear.targets import ViewTargets

KEPT_BYTES = 1 << 30
# Python's own cost of a kept row.
ROW_OVERHEAD_BYTES = 300
ASKED_AT_ONCE = 8


@dataclass(kw_only=True)
class TeacherTargets(ViewTargets):
    """Each picture has a few fixed views, the first of them whole. The teacher is asked about each only once."""

    teacher: Teacher
    views: int
    """With 0 every view is new. With 1 the student sees random crops, and learns the answer for the whole."""
    logarithms: bool
    _kept: dict[tuple[int, int | None], np.ndarray] = field(default_factory=dict)

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> Any:
        number = int(position.epoch) % self.views if self.views else None
        indices, decoded = self.readable(indices)
        views = [self._view(index, number, random) for index in indices]
        own_views = [self.view(random) for _ in indices] if self.views == 1 else views
        return self.rendered(decoded, own_views, random), *self._questions(indices, number, decoded, views)

    def plain_batch(self, indices: list[int]) -> tuple[Tensor, Tensor]:
        (indices, decoded), whole = self.readable(indices), [View()] * len(indices)
        return self.complete((render(decoded, whole, self.size), *self._questions(indices, 0, decoded, whole)))

    def _view(self, index: int, number: int | None, random: np.random.Generator) -> View:
        if number is None:
            return self.view(random)
        return self.view(np.random.default_rng([self.recipe.seed, index, number])) if number else View()

    def _questions(self, indices: list[int], number: int | None, decoded: list[Any], views: list[View]) -> Any:
        """Each picture's key, the places of those without an answer yet, and what the teacher sees of them."""
        keys = [(index, number) for index in indices]
        places = [place for place, key in enumerate(keys) if key not in self._kept]
        size = self.teacher.network.description.size
        return keys, places, render([decoded[place] for place in places], [views[place] for place in places], size)

    def complete(self, batch: Any) -> tuple[Tensor, Tensor]:
        pixels, keys, places, shown = batch
        if not self.views:
            return pixels, torch.from_numpy(np.array(self.ask(shown.numpy()))).float()
        # A worker does not know what was answered after it started.
        new = {keys[place]: row for row, place in enumerate(places) if keys[place] not in self._kept}
        answers = self.ask(shown.numpy()[list(new.values())])
        fresh = dict(zip(new, answers, strict=True))
        if answers and len(self._kept) * (answers[0].nbytes + ROW_OVERHEAD_BYTES) < KEPT_BYTES:
            self._kept |= fresh
        return pixels, torch.from_numpy(np.array([fresh.get(key, self._kept.get(key)) for key in keys])).float()

    def ask(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Always in batches of one size, so that an answer does not depend on what else was missing."""
        network, size, rows = self.teacher.network, min(ASKED_AT_ONCE, self.teacher.network.batch_size), []
        for start in range(0, len(pixels), size):
            part = pixels[start : start + size]
            answers = network.answer(np.resize(part, (size, *part.shape[1:])))[: len(part)]
            rows += [answer[self.teacher.name][0] for answer in answers]
        if not all(np.isfinite(row).all() for row in rows):
            raise UserError("The teacher put out numbers that are not finite. Check its file, and --teacher-norm.")
        return [(np.log(row.clip(1e-30)) if self.logarithms else row).astype(np.float16) for row in rows]
