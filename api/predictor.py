"""A loaded model that answers for pictures."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import overload

import numpy as np
from PIL import Image

from ..inference.faces import face_box
from ..inference.network import Network
from ..inference.outputs.boxes import Detection
from ..inference.pictures import PictureError, Region, Source, read_picture, size_of
from ..inference.results import Answers, Prediction, prediction_of
from ..messages import say
from ..options import PredictOptions
from .on_boxes import open_networks


class Predictor:
    def __init__(self, options: PredictOptions, pool: Sequence[Source] = ()) -> None:
        """A teacher that reads names adapts to the pictures of `pool`."""
        self._options = options
        self._network, self._on_boxes = open_networks(options, pool)
        self.description = self._network.description
        if self.description.demo:
            say(f"{options.model} was trained on the demo set, and knows only its shapes.")
        heads = self.description.heads.values()
        crops = {head.trained_on.crop if head.trained_on else "none" for head in heads}
        wanted = "none" not in crops if options.face_crop is None else options.face_crop
        self._cuts_faces, self._has_cut = wanted and all(head.dimensions for head in heads), False
        if "box" in crops:
            say(f"{options.model} was trained with --crop-to-box. Give it tight crops, or use it with --on-boxes.")

    @overload
    def __call__(self, pictures: Source) -> Prediction: ...

    @overload
    def __call__(self, pictures: list[Source] | tuple[Source, ...]) -> list[Prediction]: ...

    def __call__(self, pictures: Source | list[Source] | tuple[Source, ...]) -> Prediction | list[Prediction]:
        """Raises UserError for a picture that cannot be read."""
        if not isinstance(pictures, list | tuple):
            return self([pictures])[0]
        predictions = list(self.stream(pictures))
        for prediction in predictions:
            if prediction.error:
                raise PictureError(prediction.error)
        return predictions

    def stream(self, pictures: Iterable[Source], *, copy: bool = True) -> Iterator[Prediction]:
        """Holds only a few pictures at a time. One that cannot be read gives a prediction with its `error` set.

        Pictures are copied as they come, unless `copy` is off, since a source may fill one buffer again and again.
        """
        waiting: deque[Source] = deque()

        def noted() -> Iterator[Source]:
            for picture in map(_copied, pictures) if copy and not isinstance(pictures, Sequence) else pictures:
                waiting.append(picture)
                yield self._framed(picture)

        alone = isinstance(pictures, Sized) and len(pictures) == 1
        for result in map(self._network.run_one, noted()) if alone else self._network.run(noted()):
            source = waiting.popleft()
            image = str(source) if isinstance(source, str | Path) else None
            if isinstance(result, PictureError):
                yield Prediction(image, error=str(result))
                continue
            prediction = prediction_of(image, self.description, result, self._options.top, self._options.threshold or 0)
            yield self._nested(prediction, source) if self._on_boxes else prediction

    def _framed(self, source: Source) -> Source:
        """LFW's and CelebA's pictures are cut down to the face, as in training and scoring."""
        if self._cuts_faces and isinstance(source, str | Path) and (box := face_box(source)):
            if not self._has_cut:
                say("Pictures framed as LFW or aligned CelebA are cut down to the face, unless --no-face-crop.")
            self._has_cut = True
            return Region(source, box)
        return source

    def _nested(self, prediction: Prediction, source: Source) -> Prediction:
        found = [box for box in prediction.detections if box.label in self._on_boxes]
        if not found:
            return prediction
        size = np.tile(size_of(source), 2)
        # Decoded just large enough to fill the second model's input from the smallest box.
        gain = max(max(self._on_boxes[box.label].description.size) / max(1, _shorter_side(box)) for box in found)
        decoded, _ = read_picture(source, math.ceil(gain * size.min()), self.description.bit_depth)
        picture = Image.fromarray(np.asarray(decoded))  # no EXIF
        inside: dict[Detection, Prediction] = {}
        for network in dict.fromkeys(self._on_boxes.values()):
            own = [box for box in found if self._on_boxes[box.label] is network]
            regions = [Region(picture, tuple((box.box / size).tolist())) for box in own]
            for box, region, answers in zip(own, regions, network.run(regions), strict=True):
                assert not isinstance(answers, PictureError)
                placed = _placed(network, answers, region, box)
                inside[box] = prediction_of(None, network.description, placed, self._options.top)
        heads = dict(prediction.heads)
        for name in (name for name, head in self.description.heads.items() if head.has_boxes):
            heads[name] = [replace(box, inside=inside.get(box)) for box in heads[name]]
        return replace(prediction, heads=heads)


def _copied(picture: Source) -> Source:
    with suppress(OSError):  # a damaged one is named when it is read
        return picture.copy() if isinstance(picture, np.ndarray | Image.Image) else picture
    return picture


def _shorter_side(found: Detection) -> float:
    left, top, right, bottom = found.box
    return min(right - left, bottom - top)


def _placed(network: Network, answers: Answers, region: Region, outer: Detection) -> Answers:
    """A second detector's boxes, in pixels of the whole picture."""
    start, end = np.reshape(outer.box, (2, 2))
    scale, shift = np.tile((end - start) / size_of(region), 2), np.tile(start, 2)
    return {name: head.kind.rescaled(answers[name], scale, shift) for name, head in network.description.heads.items()}
