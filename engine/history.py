"""A run's record: mean losses and validation scores at even points of its progress."""

import csv
import io
from collections import defaultdict
from statistics import fmean

from .clock import Clock

ROWS = 50
VALIDATION_EVERY = 5
VALIDATION_TIME_SHARE = 0.03

Row = dict[str, float | None]


class History:
    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self._losses: dict[str, list[float]] = defaultdict(list)

    def note(self, losses: dict[str, float]) -> None:
        for name, value in ({"loss": sum(losses.values())} | {f"{k}_loss": v for k, v in losses.items()}).items():
            self._losses[name].append(value)

    def row_is_due(self, clock: Clock) -> bool:
        return _row_number(clock.progress) > _row_number(self.rows[-1]["progress"] if self.rows else 0)

    def validation_is_due(self, clock: Clock) -> bool:
        """Every tenth of the run, unless that would take more than its share of the time."""
        validated = [row for row in self.rows if "validation_seconds" in row]
        last = _row_number(validated[-1]["progress"]) if validated else 0
        costs = [row["validation_seconds"] or 0 for row in validated]
        affordable = sum(costs) + sum(costs[-1:]) <= VALIDATION_TIME_SHARE * clock.seconds
        return affordable and last + VALIDATION_EVERY <= _row_number(clock.progress) < ROWS - 1

    def add_row(self, clock: Clock, figures: Row) -> None:
        place = {"step": clock.step, **clock.position()._asdict(), "seconds": clock.read()}
        self.rows.append(place | {name: fmean(values) for name, values in self._losses.items()} | figures)
        self._losses.clear()

    def latest(self) -> Row:
        """The last loss, and the last main score with the epoch it is from."""
        figures: Row = {"loss": self.rows[-1]["loss"]} if self.rows else {}
        for row in reversed(self.rows):
            if name := next((name for name in row if name.startswith("val_")), None):
                return figures | {f"{name.replace('_', ' ')} at epoch {row['epoch']:.0f}:": row[name]}
        return figures


def as_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(["step", *(name for row in rows for name in row)])))
    writer.writeheader()
    writer.writerows({name: round(value, 7) for name, value in row.items() if value is not None} for row in rows)
    return text.getvalue().encode()


def _row_number(progress: float | None) -> int:
    return int((progress or 0) * ROWS + 1e-9)
