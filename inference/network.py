"""Runs any model on pictures, from files to answers."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..messages import UserError
from ..threads import in_order
from .description import Description
from .overlaps import Boxes
from .pictures import PictureError, Source, network_input, read_picture
from .results import Answers
from .tiles import Tiling, cut_tiles

# Scoring also wants unlikely boxes, which lengthen the precision-recall curve.
FAINTEST_SCORE = 0.005
PIXELS_AT_ONCE = 8 * 320 * 320


class Loaded(NamedTuple):
    pixels: np.ndarray
    first_size: tuple[int, int]
    tiles: dict[str, list[np.ndarray]] = {}  # noqa: RUF012
    """For each head that divides a picture."""


class Network(ABC):
    """A trained model, an exported file or a teacher."""

    description: Description
    slow: bool = False
    """A pass over a data set is worth showing progress for."""
    every_label: bool = False
    """An object keeps a box for each class that it might be, as COCO's scoring expects."""

    @abstractmethod
    def answer(self, pixels: np.ndarray) -> list[Answers]:
        """RGB uint8 (batch, height, width, 3) -> each picture's answers, with boxes as shares of its sides."""

    @property
    def batch_size(self) -> int:
        return max(1, min(32, PIXELS_AT_ONCE // self.description.size.area))

    @property
    def tilings(self) -> dict[str, Tiling]:
        return {name: head.tiles for name, head in self.description.heads.items() if head.tiles}

    def run(self, sources: Iterable[Source]) -> Iterator[Answers | PictureError]:
        """Each picture's answers, or why it cannot be read. The next batch is decoded while this one runs."""
        at_once = 1 if self.tilings else self.batch_size
        loading = in_order(self.load, sources, ahead=at_once + 1)
        while batch := list(itertools.islice(loading, at_once)):
            yield from self.finish(batch)

    def run_one(self, source: Source) -> Answers | PictureError:
        return self.finish([self.load(source)])[0]

    def input_of(self, source: Source) -> Loaded:
        about, tiles = self.description, {}
        pixels, first_size = network_input(source, about.size, about.resize, about.bit_depth, about.antialias)
        for name, tiling in self.tilings.items():
            grids = tiling.grids(first_size, about.size)
            tiles[name] = list(cut_tiles(read_picture(source, grids[0].size, about.bit_depth)[0], grids))
        return Loaded(pixels, first_size, tiles)

    def load(self, source: Source) -> Loaded | PictureError:
        try:
            return self.input_of(source)
        except PictureError as error:
            return error

    def finish(self, batch: list[Loaded | PictureError]) -> list[Answers | PictureError]:
        pixels = [item.pixels for item in batch if not isinstance(item, PictureError)]
        answers = iter(self.answer(np.stack(pixels)) if pixels else ())
        return [item if isinstance(item, PictureError) else self._completed(next(answers), item) for item in batch]

    def tile_boxes(self, name: str, tiles: list[np.ndarray]) -> Iterator[Boxes]:
        for start in range(0, len(tiles), self.batch_size):
            yield from (answers[name] for answers in self.answer(np.stack(tiles[start : start + self.batch_size])))

    def reported(self, name: str, found: Boxes) -> Boxes:
        return found if self.every_label else self.description.heads[name].reported(found)

    def _completed(self, answers: Answers, loaded: Loaded) -> Answers:
        """With what the tiles show, and in pixels of the original."""
        about = self.description
        for name, tiling in self.tilings.items():
            found = tiling.merged(
                tiling.grids(loaded.first_size, about.size), self.tile_boxes(name, loaded.tiles[name])
            )
            answers[name] = self.reported(name, found)
        return self._in_pixels(answers, loaded.first_size)

    def _in_pixels(self, answers: Answers, size: tuple[int, int]) -> Answers:
        heads = self.description.heads
        return {name: heads[name].kind.rescaled(answer, np.array(size * 2)) for name, answer in answers.items()}


def check_numbers(outputs: Iterable[np.ndarray]) -> None:
    if any(np.isnan(output).any() for output in outputs):
        raise UserError("The model puts out values that are not numbers. Its file is damaged, or its training failed.")
