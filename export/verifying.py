"""Runs a file beside the trained model, and picks the INT8 file to keep."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.model import Model
from ..engine.network import TorchNetwork
from ..inference.exported import ExportedNetwork
from ..inference.network import Network
from ..inference.overlaps import LOWEST_THRESHOLD
from ..inference.pictures import PictureError, Source
from ..inference.runtimes import INPUT, onnx_session
from ..messages import UserError, say
from ..options import ExportFormat
from .equalising import equalised
from .graph import Converter

# Rounding alone stays far below this.
FLOAT_DRIFT = 0.01
CALIBRATION_PICTURES, TRIAL_PICTURES, TILED_PICTURES = 48, 64, 8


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


def int8_file(
    new_converter: Callable[[Model], Converter],
    format: ExportFormat,
    trained: TorchNetwork,
    training: dict[str, Sequence[Source]],
    tolerance: float,
) -> tuple[bytes, int | None]:
    """The first rung that stays close to the trained model, and its number of float layers. Only `training` is seen."""
    random, heads = np.random.default_rng(0), trained.description.heads
    calibration, trials = [], {}
    for name, sources in training.items():
        sample = [sources[index] for index in random.permutation(len(sources))[: CALIBRATION_PICTURES + TRIAL_PICTURES]]
        sample = _telling_tiles(trained, name, sample) if name in trained.tilings else sample
        loaded = map(trained.load, sample[: CALIBRATION_PICTURES // len(training) + 1])
        calibration += [item.pixels for item in loaded if not isinstance(item, PictureError)]
        trials[name] = sample[-TRIAL_PICTURES:]
    reference = Reference(TorchNetwork(trained.model, LOWEST_THRESHOLD, every_label=True), trials)
    converter = new_converter(equalised(trained.model, calibration))
    for float_layers in converter.ladder:
        content = converter.in_int8(calibration, float_layers)
        try:
            compared = reference.compare(ExportedNetwork(content, format, LOWEST_THRESHOLD, every_label=True))
        except RuntimeError:  # XNNPACK refuses some mixes of float and calibrated layers
            if float_layers is None:
                raise
            say(f"INT8 with {rung_name(float_layers)}: the runtime cannot run it.")
            continue
        worst = max(part.drift / heads[name].kind.allowed_drift for name, part in compared.items())
        moved = max(part.drift for part in compared.values())
        say(f"INT8 with {rung_name(float_layers)}: scores on training pictures move by {moved:.3f}.")
        if worst <= tolerance:
            break
    return content, float_layers


def _telling_tiles(trained: Network, name: str, sources: Sequence[Source]) -> list[Source]:
    """The tiles of a few pictures, those with the surest objects first. Most show only background."""
    loaded = map(trained.load, sources[:TILED_PICTURES])
    tiles = [tile for item in loaded if not isinstance(item, PictureError) for tile in item.tiles[name]]
    scores = np.array([boxes.scores.max(initial=0) for boxes in trained.tile_boxes(name, tiles)])
    return [tiles[index] for index in np.argsort(-scores)[: CALIBRATION_PICTURES + TRIAL_PICTURES]]


def rung_name(float_layers: int | None) -> str:
    if float_layers is None:
        return "8-bit weights and no calibrated layer"
    return f"the first {float_layers} convolutions in float" if float_layers else "all inner layers"
