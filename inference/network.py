"""Runs any model on pictures, from files to answers."""

import itertools
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from .description import Description
from .pictures import PictureError, Source, network_input
from .results import Answers, Boxes

# Scoring also wants unlikely boxes, which lengthen the precision-recall curve.
FAINTEST_SCORE = 0.005
# No detector reports below this score unless asked to.
LOWEST_THRESHOLD = 0.05
PIXELS_AT_ONCE = 8 * 320 * 320
Item = TypeVar("Item")
Result = TypeVar("Result")
Loaded = tuple[np.ndarray, tuple[int, int]]


class Network(ABC):
    """A trained model, an exported file or a teacher."""

    description: Description

    @abstractmethod
    def answer(self, pixels: np.ndarray) -> list[Answers]:
        """RGB uint8 (batch, side, side, 3) -> each picture's answers, with boxes as shares of its sides."""

    @property
    def batch_size(self) -> int:
        return max(1, min(32, PIXELS_AT_ONCE // self.description.resolution**2))

    def run(self, sources: Iterable[Source]) -> Iterator[Answers | PictureError]:
        """Each picture's answers, or why it cannot be read. The next batch is decoded while this one runs."""
        loading = in_order(self.load, sources, ahead=self.batch_size + 1)
        while batch := list(itertools.islice(loading, self.batch_size)):
            yield from self.finish(batch)

    def run_one(self, source: Source) -> Answers | PictureError:
        return self.finish([self.load(source)])[0]

    def load(self, source: Source) -> Loaded | PictureError:
        try:
            return network_input(source, self.description.resolution, self.description.resize)
        except PictureError as error:
            return error

    def finish(self, batch: list[Loaded | PictureError]) -> list[Answers | PictureError]:
        pixels = [item[0] for item in batch if not isinstance(item, PictureError)]
        answers = iter(self.answer(np.stack(pixels)) if pixels else ())
        return [item if isinstance(item, PictureError) else _in_pixels(next(answers), item[1]) for item in batch]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 64) -> Iterator[Result]:
    """`map` on threads, with at most `ahead` results held."""
    with ThreadPoolExecutor(min(ahead, cores())) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _in_pixels(answers: Answers, size: tuple[int, int]) -> Answers:
    def scaled(answer: Any) -> Any:
        return answer._replace(corners=answer.corners * np.array(size * 2)) if isinstance(answer, Boxes) else answer

    return {name: scaled(answer) for name, answer in answers.items()}
