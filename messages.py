"""What the package tells its user: errors they can mend, and notes on standard error."""

import sys
from collections.abc import Iterable


class UserError(Exception):
    """A mistake in flags, data or files. The message names the cause and the remedy."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def some_of(items: Iterable[object], most: int = 5) -> str:
    """Lists the first few items and counts the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith(("x", "s")) else "s"
    return f"{count:,} {noun}{ending}"


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
