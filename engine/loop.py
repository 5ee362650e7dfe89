"""The one training loop."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, Protocol

import numpy as np
import torch
from accelerate.utils import send_to_device
from torch import Tensor

from ..backbone.depthwise import fast_depthwise_gradients
from ..messages import UserError, counted, say, some_of
from ..options import TrainOptions
from .averaging import WeightAverage, estimate_norms
from .clock import Clock
from .devices import new_accelerator, pick_device
from .feeding import batch_indices, feed
from .freezing import frozen_parts, set_training_mode
from .history import History, Row
from .model import Model, channels_last
from .optimizers import build_optimizer
from .progress import progress_display
from .recipe import Position, Recipe
from .run_folder import Run

CHECKPOINT_SECONDS = 20
MAX_GRADIENT_NORM = 10
NORM_PICTURES = 256
PRECISION_NAMES = {"no": "float32", "bf16": "mixed bfloat16", "fp16": "mixed float16"}


class Objective(Protocol):
    """What a task gives the loop."""

    @property
    def pictures(self) -> Sequence[object]:
        """The training pictures, as messages should name them."""

    def batch(self, indices: list[int], position: Position, random: np.random.Generator) -> Any:
        """Tensors, in any nesting of tuples. Must depend on the arguments alone."""

    def losses(self, model: Model, batch: Any) -> dict[str, Tensor]: ...

    def validate(self, model: Model) -> Row:
        """Quick scores for the curves, named `val_…`, the main one first. They choose nothing."""


def train(model: Model, objective: Objective, recipe: Recipe, options: TrainOptions, run: Run) -> list[Row]:
    """Leaves the averaged weights in `model`, and returns the history."""
    device = pick_device(options.device)
    with frozen_parts(model.to(device), recipe):
        loop = _Loop(channels_last(model), objective, recipe, options, run, device)
        with fast_depthwise_gradients(model):
            loop.run_to_the_end()
    model.eval()
    return loop.history.rows


class _Loop:
    def __init__(
        self, model: Model, objective: Objective, recipe: Recipe, options: TrainOptions, run: Run, device: torch.device
    ) -> None:
        self.model, self.objective, self.recipe, self.run, self.device = model, objective, recipe, run, device
        self.seed = options.seed
        self.accelerator = new_accelerator(device, options.precision)
        dtype = torch.bfloat16 if self.accelerator.mixed_precision == "bf16" else torch.float32
        self.optimizer = self.accelerator.prepare(build_optimizer(model, recipe, dtype))
        self.trained = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        self.average = WeightAverage(model)
        pictures = len(objective.pictures)
        epochs = None if options.minutes else options.epochs or recipe.default_epochs(pictures)
        self.clock = Clock(pictures, recipe.batch_size, epochs, options.minutes)
        self.history = History([])
        if state := run.saved_state():
            self._restore(state)
        length = counted(epochs, "epoch") if epochs else f"{options.minutes:g} min"
        say(
            f"Training for {length} on {counted(pictures, 'picture')}, {recipe.batch_size} a step, on {device} in "
            f"{PRECISION_NAMES[self.accelerator.mixed_precision]}."
            + ("" if options.epochs or options.minutes else " Set another length with --epochs or --minutes.")
        )

    def run_to_the_end(self) -> None:
        clock = self.clock
        clock.start(self.run.began)
        if clock.minutes and not clock.step and clock.seconds > 60 * clock.minutes / 2:
            say(f"Reading the data took {clock.seconds:.0f} s of the time that --minutes allows.")
        set_training_mode(self.model, self.recipe)
        saved_at = clock.seconds
        batches = feed(lambda ahead: self._order(clock.step + ahead, clock.position(ahead)), self.device)
        with progress_display(clock) as show, _deferred_interrupt() as interrupted:
            while clock.progress < 1:
                lr = self._step(*next(batches))
                clock.tick(closing_steps=1 + self._norm_batches() / 2)
                self.average.update(clock.step)
                if self.history.row_is_due(clock):
                    scores = self._validate() if self.history.validation_is_due(clock) else {}
                    self.history.add_row(clock, {"lr": lr} | scores)
                show(self.history.latest())
                if interrupted.is_set() or clock.seconds > saved_at + CHECKPOINT_SECONDS or clock.progress >= 1:
                    self._save()
                    saved_at = clock.read()
                if interrupted.is_set():
                    say(f"Stopped and saved. To go on, run the command with --out {self.run.folder} --resume.")
                    raise KeyboardInterrupt
        self._settle()

    def _order(self, step: int, position: Position) -> Callable[[], tuple[list[int], Any]]:
        indices = batch_indices(step, self.recipe.batch_size, self.clock.pictures, self.seed)
        random = np.random.default_rng([self.seed, 1, step])
        return lambda: (indices, self.objective.batch(indices, position, random))

    def _losses(self, batch: Any) -> dict[str, Tensor]:
        with self.accelerator.autocast():
            return self.objective.losses(self.model, send_to_device(batch, self.device))

    def _step(self, indices: list[int], batch: Any) -> float:
        """Returns the learning rate it used."""
        losses = self._losses(batch)
        values = {name: loss.item() for name, loss in losses.items()}
        self.accelerator.backward(sum(losses.values()))
        self.accelerator.unscale_gradients()
        norm = torch.nn.utils.clip_grad_norm_(self.trained, MAX_GRADIENT_NORM, foreach=self.device.type != "mps")
        # In float16 an overflowing gradient is routine: the scaler skips that step.
        if not math.isfinite(sum(values.values()) + (0 if self.accelerator.scaler else norm.item())):
            names = some_of(dict.fromkeys(self.objective.pictures[index] for index in indices), 32)
            raise UserError(
                f"The loss is not finite at step {self.clock.step + 1}, on these pictures: {names}. "
                f"Check their labels, or start again with an --lr below {self.recipe.lr:g}."
            )
        self.history.note(values)
        share = self.recipe.lr_share(self.clock.position())
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * share
        self.optimizer.step()
        self.optimizer.zero_grad()
        return self.recipe.lr * share

    def _validate(self) -> Row:
        began = time.monotonic()
        scores = self.objective.validate(self.average.model)
        return scores | {"validation_seconds": time.monotonic() - began}

    def _norm_batches(self) -> int:
        return max(2, min(NORM_PICTURES // self.recipe.batch_size, max(8, self.clock.step // 25)))

    def _settle(self) -> None:
        """Takes the averaged weights, and measures batch-norm statistics for them."""
        self.model.load_state_dict(self.average.model.state_dict())
        steps = range(self.clock.step, self.clock.step + self._norm_batches())
        estimate_norms(self.model, (self._order(step, self.clock.position())()[1] for step in steps), self._losses)
        self.history.rows[-1]["seconds"] = self.clock.read()

    def _stateful(self) -> dict[str, Any]:
        parts = {"model": self.model, "average": self.average.model, "optimizer": self.optimizer}
        return parts | ({"scaler": self.accelerator.scaler} if self.accelerator.scaler else {})

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._stateful().items()}
        self.run.save_state(state | {"clock": asdict(self.clock), "random": torch.get_rng_state()}, self.history.rows)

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
