"""Runs any model on pictures, from files to answers."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..threads import in_order
from .description import Description
from .pictures import PictureError, Source, network_input
from .results import Answers, Boxes

# Scoring also wants unlikely boxes, which lengthen the precision-recall curve.
FAINTEST_SCORE = 0.005
# No detector reports below this score unless asked to.
LOWEST_THRESHOLD = 0.05
PIXELS_AT_ONCE = 8 * 320 * 320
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
            about = self.description
            return network_input(source, about.resolution, about.resize, about.bit_depth)
        except PictureError as error:
            return error

    def finish(self, batch: list[Loaded | PictureError]) -> list[Answers | PictureError]:
        pixels = [item[0] for item in batch if not isinstance(item, PictureError)]
        answers = iter(self.answer(np.stack(pixels)) if pixels else ())
        return [item if isinstance(item, PictureError) else _in_pixels(next(answers), item[1]) for item in batch]


def _in_pixels(answers: Answers, size: tuple[int, int]) -> Answers:
    def scaled(answer: Any) -> Any:
        return answer._replace(corners=answer.corners * np.array(size * 2)) if isinstance(answer, Boxes) else answer

    return {name: scaled(answer) for name, answer in answers.items()}
