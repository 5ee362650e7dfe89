"""A loaded model that answers for pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import overload

from ..engine.devices import pick_device
from ..inference.pictures import PictureError, Source
from ..inference.results import Prediction, named_detections
from ..messages import say
from ..options import PredictOptions
from ..tasks.detection.detector import Detector
from ..tasks.heads import open_model


class Predictor:
    def __init__(self, options: PredictOptions) -> None:
        model = open_model(options.model, options.proposals).to(pick_device(options.device))
        if model.demo:
            say(f"{options.model} was trained on the demo set, and knows only its shapes.")
        self._detector = Detector(model, threshold=options.threshold)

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

    def stream(self, pictures: Sequence[Source]) -> Iterator[Prediction]:
        """Goes on past a picture that cannot be read, whose prediction has its `error` set."""
        heads = self._detector.heads
        for source, result in zip(pictures, self._detector.run(pictures), strict=True):
            image = str(source) if isinstance(source, str | Path) else None
            if isinstance(result, PictureError):
                yield Prediction(image, error=str(result))
            else:
                yield Prediction(image, {name: named_detections(result[name], heads[name].classes) for name in heads})
