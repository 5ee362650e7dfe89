"""The one training loop."""

import itertools
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from ..backbone.depthwise import fast_depthwise_gradients
from ..messages import UserError, counted, say, some_of
from . import distributed
from .averaging import WeightAverage, estimate_norms
from .clock import Clock
from .feeding import feed, worker_count
from .freezing import frozen_parts, set_training_mode
from .history import History, Row
from .model import Model, channels_last
from .plan import Plan
from .progress import progress_display
from .recipe import Position
from .run_folder import Run
from .stepping import Stepper

CHECKPOINT_SECONDS = 20
NORM_PICTURES = 256


def train(model: Model, plan: Plan, run: Run) -> list[Row]:
    """Leaves the averaged weights in `model`, and returns the history."""
    with frozen_parts(model, plan.recipe):
        loop = _Loop(channels_last(model), plan, run)
        with fast_depthwise_gradients(model):
            loop.run_to_the_end()
    return loop.history.rows


class _Loop:
    def __init__(self, model: Model, plan: Plan, run: Run) -> None:
        self.model, self.plan, self.run = model, plan, run
        self.recipe = recipe = plan.recipe
        self.stepper = Stepper(model, plan.targets, recipe)
        self.average = WeightAverage(model)
        pictures, processes = len(plan.pictures), distributed.size()
        epochs = None if recipe.minutes else recipe.passes(pictures)
        self.clock = Clock(pictures, recipe.batch_size, epochs, recipe.minutes)
        self.history = History([])
        self._has_norms = any(isinstance(module, torch.nn.BatchNorm2d) for module in model.modules())
        if state := distributed.from_first(run.saved_state):
            self._restore(state)
        length = counted(epochs, "epoch") if epochs else f"{recipe.minutes:g} min"
        where = f"{model.device}, divided among {processes} processes," if processes > 1 else model.device
        say(
            f"Training for {length} on {counted(pictures, 'picture')}, {recipe.batch_size} a step, on {where} in "
            f"{self.stepper.precision}."
            + ("" if recipe.epochs or recipe.minutes else " Set another length with --epochs or --minutes.")
        )

    def run_to_the_end(self) -> None:
        clock = self.clock
        clock.start(self.run.began)
        if clock.minutes and not clock.step and clock.seconds > 60 * clock.minutes / 2:
            say(f"Getting ready took {clock.seconds:.0f} s of the time that --minutes allows.")
        set_training_mode(self.model, self.recipe)
        saved_at = clock.seconds
        orders = ((step, clock.position(step - clock.step)) for step in itertools.count(clock.step))
        batches = feed(self._batch, orders, worker_count(self.model.device))
        with progress_display(clock) as show, _deferred_interrupt() as interrupted, closing(batches):  # type: ignore[type-var]
            while clock.progress < 1:
                lr = self._step(*next(batches))
                clock.tick(closing_steps=1 + self._norm_batches() / 2)
                clock.progress, stop = distributed.largest(clock.progress, interrupted.is_set())
                self.average.update(clock.step)
                if self.history.row_is_due(clock):
                    validates = not distributed.rank() and self.history.validation_is_due(clock)
                    self.history.add_row(clock, {"lr": lr} | (self._validate() if validates else {}))
                show(self.history.latest())
                if stop or clock.seconds > saved_at + CHECKPOINT_SECONDS or clock.progress >= 1:
                    self._save()
                    saved_at = clock.read()
                if stop:
                    say(f"Stopped and saved. To go on, run the command with --out {self.run.folder} --resume.")
                    raise KeyboardInterrupt
        self._take_average()

    def _batch(self, step: int, position: Position) -> tuple[list[int], Any]:
        """The step's pictures, and this process's part of them as a batch."""
        indices, rank = self.plan.sample(step, position, self.recipe.batch_size), distributed.rank()
        random = np.random.default_rng([self.recipe.seed, 1 + rank, step])
        return indices, self.plan.targets.batch(indices[rank :: distributed.size()], position, random)

    def _step(self, indices: list[int], batch: Any) -> float:
        """Returns the learning rate it used."""
        share = self.recipe.lr_share(self.clock.position())
        if (losses := self.stepper.step(self.plan.targets.complete(batch), share)) is None:
            names = some_of(dict.fromkeys(self.plan.pictures[index] for index in indices), 32)
            raise UserError(
                f"The loss is not finite at step {self.clock.step + 1}, on these pictures: {names}. "
                f"Check their labels, or start again with an --lr below {self.recipe.lr:g}."
            )
        self.history.note(losses)
        return self.recipe.lr * share

    def _validate(self) -> Row:
        began = time.monotonic()
        scores = self.plan.evaluator.validate(self.average.model)
        return scores | {"validation_seconds": time.monotonic() - began}

    def _norm_batches(self) -> int:
        return self._has_norms * max(2, min(NORM_PICTURES // self.recipe.batch_size, max(8, self.clock.step // 25)))

    def _take_average(self) -> None:
        """Takes the averaged weights, and measures batch-norm statistics for them."""
        self.model.load_state_dict(self.average.model.state_dict())
        steps = range(self.clock.step, self.clock.step + self._norm_batches())
        batches = (self.plan.targets.complete(self._batch(step, self.clock.position())[1]) for step in steps)
        estimate_norms(self.model, batches, self.stepper.losses)
        self.history.rows[-1]["seconds"] = self.clock.read()

    def _stateful(self) -> dict[str, Any]:
        parts = {"model": self.model, "average": self.average.model, "optimizer": self.stepper.optimizer}
        return parts | ({"scaler": self.stepper.scaler} if self.stepper.scaler.is_enabled() else {})

    def _save(self) -> None:
        if distributed.rank() == 0:
            state = {name: part.state_dict() for name, part in self._stateful().items()}
            state |= {"clock": asdict(self.clock), "random": torch.get_rng_state()}
            self.run.save_state(state, self.history.rows)

    def _restore(self, state: dict[str, Any]) -> None:
        for name, part in self._stateful().items():
            if name in state:  # a run may move to a device that scales its losses
                part.load_state_dict(state[name])
        self.clock, self.history = Clock(**state["clock"]), History(state["history"])
        torch.set_rng_state(state["random"])
        say(f"Resuming at step {self.clock.step:,} ({self.clock.progress:.0%}).")


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that the step can end and be saved. A second one acts at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
