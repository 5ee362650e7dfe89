"""The one training loop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from ..backbone.depthwise import fast_depthwise_gradients
from ..messages import UserError, counted, say, some_of
from ..options import TrainOptions
from . import team
from .averaging import WeightAverage, estimate_norms
from .clock import Clock
from .devices import pick_device
from .feeding import feed
from .freezing import frozen_parts, set_training_mode
from .history import History, Row
from .model import Model, channels_last
from .objective import Objective
from .progress import progress_display
from .recipe import Position, Recipe
from .run_folder import Run
from .stepping import Stepper

CHECKPOINT_SECONDS = 20
NORM_PICTURES = 256


def train(model: Model, objective: Objective, recipe: Recipe, options: TrainOptions, run: Run) -> list[Row]:
    """Leaves the averaged weights in `model`, and returns the history."""
    team.copy_from_first(list(model.to(pick_device(options.device)).state_dict().values()))
    with frozen_parts(model, recipe):
        loop = _Loop(channels_last(model), objective, recipe, options, run)
        with fast_depthwise_gradients(model):
            loop.run_to_the_end()
    model.eval()
    return loop.history.rows


class _Loop:
    def __init__(self, model: Model, objective: Objective, recipe: Recipe, options: TrainOptions, run: Run) -> None:
        self.model, self.objective, self.recipe, self.run, self.seed = model, objective, recipe, run, options.seed
        self.stepper = Stepper(model, objective, recipe, options.precision)
        self.average = WeightAverage(model)
        pictures = len(objective.pictures)
        epochs = None if options.minutes else options.epochs or recipe.default_epochs(pictures)
        self.clock = Clock(pictures, recipe.batch_size, epochs, options.minutes)
        self.history = History([])
        self._has_norms = any(isinstance(module, torch.nn.BatchNorm2d) for module in model.modules())
        if state := team.from_first(run.saved_state):
            self._restore(state)
        length = counted(epochs, "epoch") if epochs else f"{options.minutes:g} min"
        where = f"{model.device}, divided among {team.size()} processes," if team.size() > 1 else model.device
        say(
            f"Training for {length} on {counted(pictures, 'picture')}, {recipe.batch_size} a step, on {where} in "
            f"{self.stepper.precision}."
            + ("" if options.epochs or options.minutes else " Set another length with --epochs or --minutes.")
        )

    def run_to_the_end(self) -> None:
        clock = self.clock
        clock.start(self.run.began)
        if clock.minutes and not clock.step and clock.seconds > 60 * clock.minutes / 2:
            say(f"Getting ready took {clock.seconds:.0f} s of the time that --minutes allows.")
        set_training_mode(self.model, self.recipe)
        saved_at = clock.seconds
        batches = feed(lambda ahead: self._order(clock.step + ahead, clock.position(ahead)), self.model.device)
        with progress_display(clock) as show, _deferred_interrupt() as interrupted:
            while clock.progress < 1:
                lr = self._step(*next(batches))
                clock.tick(closing_steps=1 + self._norm_batches() / 2)
                clock.progress, stop = team.largest(clock.progress, interrupted.is_set())
                self.average.update(clock.step)
                if self.history.row_is_due(clock):
                    scores = self._validate() if not team.rank() and self.history.validation_is_due(clock) else {}
                    self.history.add_row(clock, {"lr": lr} | scores)
                show(self.history.latest())
                if stop or clock.seconds > saved_at + CHECKPOINT_SECONDS or clock.progress >= 1:
                    self._save()
                    saved_at = clock.read()
                if stop:
                    say(f"Stopped and saved. To go on, run the command with --out {self.run.folder} --resume.")
                    raise KeyboardInterrupt
        self._settle()

    def _order(self, step: int, position: Position) -> Callable[[], tuple[list[int], Any]]:
        """The whole team's pictures, and this process's part of them as a batch."""
        indices = self.objective.choose(step, position, self.recipe.batch_size, self.seed)
        random = np.random.default_rng([self.seed, 1 + team.rank(), step])
        return lambda: (indices, self.objective.batch(indices[team.rank() :: team.size()], position, random))

    def _step(self, indices: list[int], batch: Any) -> float:
        """Returns the learning rate it used."""
        share = self.recipe.lr_share(self.clock.position())
        if (losses := self.stepper.step(batch, share)) is None:
            names = some_of(dict.fromkeys(self.objective.pictures[index] for index in indices), 32)
            raise UserError(
                f"The loss is not finite at step {self.clock.step + 1}, on these pictures: {names}. "
                f"Check their labels, or start again with an --lr below {self.recipe.lr:g}."
            )
        self.history.note(losses)
        return self.recipe.lr * share

    def _validate(self) -> Row:
        began = time.monotonic()
        scores = self.objective.validate(self.average.model)
        return scores | {"validation_seconds": time.monotonic() - began}

    def _norm_batches(self) -> int:
        return self._has_norms * max(2, min(NORM_PICTURES // self.recipe.batch_size, max(8, self.clock.step // 25)))

    def _settle(self) -> None:
        """Takes the averaged weights, and measures batch-norm statistics for them."""
        self.model.load_state_dict(self.average.model.state_dict())
        steps = range(self.clock.step, self.clock.step + self._norm_batches())
        batches = (self._order(step, self.clock.position())()[1] for step in steps)
        estimate_norms(self.model, batches, self.stepper.losses)
        self.history.rows[-1]["seconds"] = self.clock.read()

    def _stateful(self) -> dict[str, Any]:
        parts = {"model": self.model, "average": self.average.model, "optimizer": self.stepper.optimizer}
        return parts | ({"scaler": self.stepper.scaler} if self.stepper.scaler.is_enabled() else {})

    def _save(self) -> None:
        if team.rank() == 0:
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
