"""Measures a run against its length, in steps or in time."""

import math
import time
from dataclasses import dataclass

from .recipe import Position


@dataclass
class Clock:
    """Plain values, which a checkpoint keeps."""

    pictures: int
    batch_size: int
    epochs: int | None
    minutes: float | None
    step: int = 0
    progress: float = 0.0
    seconds: float = 0.0
    """Since the first picture was read, over all sittings."""

    def start(self, began: float) -> None:
        """`began` is the monotonic time at which this sitting started on its data."""
        self._zero = began - self.seconds
        self.seconds = time.monotonic() - self._zero
        self._first = (self.step, self.progress, self.seconds)

    def position(self, ahead: int = 0) -> Position:
        step = self.step + ahead
        progress = min(1, step / self.total_steps) if self.epochs else self.progress
        return Position(progress, step * self.batch_size / self.pictures)

    @property
    def total_steps(self) -> int:
        return math.ceil((self.epochs or 0) * self.pictures / self.batch_size)

    def tick(self, closing_steps: float) -> None:
        """Counts a step. Under --minutes, the time of `closing_steps` more is held back for the run's end."""
        self.step += 1
        self.read()
        if not self.minutes:
            self.progress = self.step / self.total_steps
            return
        first_step, first_progress, first_seconds = self._first
        spent = self.seconds - first_seconds
        available = 60 * self.minutes - first_seconds - closing_steps * spent / (self.step - first_step)
        self.progress = 1.0 if spent >= available else first_progress + (1 - first_progress) * spent / available

    def read(self) -> float:
        self.seconds = time.monotonic() - self._zero
        return self.seconds

    def seconds_left(self) -> float:
        _, first_progress, first_seconds = self._first
        return (1 - self.progress) * (self.seconds - first_seconds) / max(self.progress - first_progress, 1e-9)
