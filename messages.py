"""What the package tells its user: errors they can mend, and notes on standard error."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """A mistake in flags, data or files. The message names the cause and the remedy."""


def is_first_process() -> bool:
    """Under torchrun, only the first process speaks and writes."""
    return os.environ.get("RANK", "0") == "0" or "MASTER_ADDR" not in os.environ


def printable(text: object) -> str:
    """Names come from files, and a terminal would obey their control codes."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda code: repr(code[0])[1:-1], str(text))


def say(text: str) -> None:
    if is_first_process():
        print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def needs(extra: str | None) -> Iterator[None]:
    """Turns a missing optional package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        target = f'".[{extra}]"' if extra else "."
        raise UserError(f"This needs {error.name}. In a clone of mobilenets, run: pip install {target}") from error


def some_of(items: Iterable[object], most: int = 5) -> str:
    """Lists the first few items and counts the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith(("x", "s")) else "s"
    return f"{count:,} {noun}{ending}"


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if abs(value) < 10 else f"{value:,.0f}"
