"""One head's answers for a data set's pictures, of which a few may be unreadable."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from ..messages import UserError, say, some_of
from .network import Network
from .pictures import PictureError, Source

Item = TypeVar("Item")
UNREADABLE_SHARE, UNREADABLE_ALWAYS_ALLOWED = 0.05, 10
FIRST_LINE_SECONDS, SECONDS_BETWEEN_LINES = 3, (10, 60)


def too_many_unreadable(problems: Sequence[str], total: int) -> str | None:
    if len(problems) > max(UNREADABLE_ALWAYS_ALLOWED, UNREADABLE_SHARE * total) or 0 < len(problems) == total:
        return (
            f"{len(problems):,} of {total:,} pictures cannot be read, which is too many to skip. "
            f"Mend or remove them, or give their folder with --pictures: {some_of(problems)}"
        )
    return None


def check_unreadable(problems: Sequence[str], total: int) -> None:
    if objection := too_many_unreadable(problems, total):
        raise UserError(objection)


def answered(network: Network, head: str, sources: Sequence[Source]) -> Iterator[tuple[int, Any]]:
    """Each readable picture's index and answer. The others are named and skipped."""
    problems, results = [], network.run(sources)
    for index, result in enumerate(with_progress(results, len(sources)) if network.slow else results):
        if isinstance(result, PictureError):
            say(f"Skipped: {result}")
            problems.append(str(result))
            check_unreadable(problems, len(sources))
        else:
            yield index, result[head]


def with_progress(results: Iterable[Item], total: int) -> Iterator[Item]:
    """Quick work says nothing. The time left follows the latest pace, since stored features cost none."""
    began = shown_at = time.monotonic()
    shown = 0
    for done, result in enumerate(results, start=1):
        yield result
        if done == 1:  # it waited for a whole batch, which would make the pace look many times slower
            shown, began = done, (shown_at := time.monotonic())
        waited, (least, most) = time.monotonic() - shown_at, SECONDS_BETWEEN_LINES
        wait = FIRST_LINE_SECONDS if shown_at == began else least if 10 * (done - shown) >= total else most
        if waited >= wait and done < total:
            left = timedelta(seconds=round(waited / (done - shown) * (total - done)))
            say(f"{done / total:4.0%}  {done:,} of {total:,} pictures  {left} left")
            shown, shown_at = done, time.monotonic()
