"""A progress bar on a terminal, and plain lines anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from ..messages import figure, is_first_process, say
from .clock import Clock

SECONDS_BETWEEN_LINES = 60


@contextmanager
def progress_display(clock: Clock) -> Iterator[Callable[[dict[str, float | None]], None]]:
    """Gives a function to call after each step with the latest figures."""

    def status(figures: dict[str, float | None]) -> str:
        latest = "  ".join(f"{name} {figure(value)}" for name, value in figures.items())
        return f"epoch {clock.position().epoch:.1f}  {latest}  {timedelta(seconds=round(clock.seconds_left()))} left"

    if sys.stderr.isatty() and is_first_process():
        columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as bar:
            task = bar.add_task("", total=1)
            yield lambda figures: bar.update(task, completed=clock.progress, description=status(figures))
        return
    shown_tenth, shown_at = int(10 * clock.progress), clock.seconds

    def show_line(figures: dict[str, float | None]) -> None:
        nonlocal shown_tenth, shown_at
        if int(10 * clock.progress) > shown_tenth or clock.seconds > shown_at + SECONDS_BETWEEN_LINES:
            shown_tenth, shown_at = int(10 * clock.progress), clock.seconds
            say(f"{clock.progress:4.0%}  {status(figures)}")

    yield show_line
