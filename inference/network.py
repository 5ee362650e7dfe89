"""Runs any model on pictures, from files to answers."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from ..messages import UserError
from ..threads import in_order
from .description import Description
from .pictures import PictureError, Source, network_input
from .results import Answers

# Scoring also wants unlikely boxes, which lengthen the precision-recall curve.
FAINTEST_SCORE = 0.005
PIXELS_AT_ONCE = 8 * 320 * 320
Loaded = tuple[np.ndarray, tuple[int, int]]


class Network(ABC):
    """A trained model, an exported file or a teacher."""

    description: Description
    slow: bool = False
    """A pass over a data set is worth showing progress for."""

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

    def input_of(self, source: Source) -> Loaded:
        return network_input(source, self.description.resolution, self.description.resize, self.description.bit_depth)

    def load(self, source: Source) -> Loaded | PictureError:
        try:
            return self.input_of(source)
        except PictureError as error:
            return error

    def finish(self, batch: list[Loaded | PictureError]) -> list[Answers | PictureError]:
        pixels = [item[0] for item in batch if not isinstance(item, PictureError)]
        answers = iter(self.answer(np.stack(pixels)) if pixels else ())
        return [item if isinstance(item, PictureError) else self._in_pixels(next(answers), item[1]) for item in batch]

    def _in_pixels(self, answers: Answers, size: tuple[int, int]) -> Answers:
        heads = self.description.heads
        return {name: heads[name].kind.rescaled(answer, np.array(size * 2)) for name, answer in answers.items()}


def check_numbers(outputs: Iterable[np.ndarray]) -> None:
    if any(np.isnan(output).any() for output in outputs):
        raise UserError("The model puts out values that are not numbers. Its file is damaged, or its training failed.")
