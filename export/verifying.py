"""Runs a file beside the trained model, and picks the pictures that INT8 is tuned on."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.network import TorchNetwork
from ..inference.network import Network
from ..inference.pictures import PictureError, Source
from ..inference.runtimes import INPUT, onnx_session
from ..messages import UserError
from ..threads import in_order

# Rounding alone stays far below this.
FLOAT_DRIFT = 0.01
TUNING_PIXELS, TUNING_MULT_ADDS = 7 * 10**6, 10**11
LEAST_TUNING, MOST_TUNING, TILED_PICTURES = 8, 256, 8


class Comparison(NamedTuple):
    agreement: float | None
    """None where neither side reports anything."""
    drift: float
    pictures: int


def made_up_pictures() -> list[Source]:
    """Plain and mottled ones, wide and tall."""
    random = np.random.default_rng(0)
    mottled = [random.integers(256, size=(*own, 3), dtype=np.uint8) for own in ((5, 9), (12, 7), (20, 20), (40, 70))]
    return [np.zeros((48, 64, 3), np.uint8), np.full((90, 30, 3), 255, np.uint8), *mottled]


class Reference:
    """The trained model's answers for each head's pictures."""

    def __init__(self, trained: Network, pictures: Mapping[str, Sequence[Source]]) -> None:
        self._heads, self._pictures = trained.description.heads, pictures
        self._answers = self._answers_of(trained)

    def _answers_of(self, network: Network) -> dict[str, list[Any]]:
        return {
            name: [answers[name] for answers in network.run(sources) if not isinstance(answers, PictureError)]
            for name, sources in self._pictures.items()
        }

    def compare(self, network: Network) -> dict[str, Comparison]:
        comparisons = {}
        for name, theirs in self._answers_of(network).items():
            head, ours = self._heads[name], self._answers[name]
            if not ours:
                raise UserError(f"None of the pictures for {name} can be read, such as {self._pictures[name][0]}.")
            agreement = head.kind.agreement(ours, theirs, (head.threshold, head.threshold))
            comparisons[name] = Comparison(agreement, head.kind.drift(ours, theirs), len(ours))
        return comparisons


def check_batch(content: bytes, trained: Network) -> None:
    """Raises unless an ONNX file gives each picture of a batch what it gives that picture alone."""
    session = onnx_session(content)
    pixels = np.stack([trained.input_of(source).pixels for source in made_up_pictures()])
    singly = zip(*(session.run(None, {INPUT: picture[None]}) for picture in pixels), strict=True)
    for together, parts in zip(session.run(None, {INPUT: pixels}), singly, strict=True):
        if not np.allclose(together, np.concatenate(parts), atol=FLOAT_DRIFT):
            raise UserError("In a batch, the file answers differently, so nothing was written. Leave out --any-batch.")


def tuning_pictures(trained: TorchNetwork, training: Mapping[str, Sequence[Source]]) -> list[np.ndarray]:
    """As many inputs as fit the memory and about a minute, from each head's pictures in turn."""
    affordable = (
        TUNING_PIXELS // trained.description.size.area,
        TUNING_MULT_ADDS // trained.model.cost().mult_adds.total(),
    )
    count, random, parts = max(LEAST_TUNING, min(MOST_TUNING, *affordable)), np.random.default_rng(0), []
    for name, sources in training.items():
        sample = [sources[index] for index in random.permutation(len(sources))]
        sample = _telling_tiles(trained, name, sample) if name in trained.tilings else sample
        loaded = in_order(trained.load, sample[: math.ceil(count / len(training))])
        parts.append([item.pixels for item in loaded if not isinstance(item, PictureError)])
        if not parts[-1]:
            raise UserError(f"None of the pictures for {name} can be read, such as {sources[0]}.")
    return [pixels for turn in itertools.zip_longest(*parts) for pixels in turn if pixels is not None]


def _telling_tiles(trained: Network, name: str, sources: Sequence[Source]) -> list[Source]:
    """The tiles of a few pictures, those with the surest objects first. Most show only background."""
    loaded = map(trained.load, sources[:TILED_PICTURES])
    tiles = [tile for item in loaded if not isinstance(item, PictureError) for tile in item.tiles[name]]
    scores = np.array([boxes.scores.max(initial=0) for boxes in trained.tile_boxes(name, tiles)])
    return [tiles[index] for index in np.argsort(-scores)]
