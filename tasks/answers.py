"""A head's answers for a data set's pictures."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..datasets.cache import check_unreadable
from ..inference.network import Network
from ..inference.pictures import PictureError, Source
from ..messages import say


def answered(network: Network, head: str, sources: Sequence[Source]) -> Iterator[tuple[int, Any]]:
    """Each readable picture's index and answer. The others are named and skipped."""
    problems = []
    for index, result in enumerate(network.run(sources)):
        if isinstance(result, PictureError):
            say(f"Skipped: {result}")
            problems.append(str(result))
            check_unreadable(problems, len(sources))
        else:
            yield index, result[head]
