"""`predict`: finds the pictures, checks where their drawings go, and runs the model."""

import glob
import itertools
from collections.abc import Iterator
from pathlib import Path

from ..files import check_outputs, walk, write_atomically
from ..inference.drawing import draw_detections
from ..inference.pictures import is_picture
from ..inference.results import Prediction
from ..messages import UserError
from ..options import FilePath, PredictOptions


def run_prediction(options: PredictOptions) -> Iterator[Prediction]:
    pictures = [picture for entry in options.inputs for picture in _pictures_in(entry)]
    if not pictures:
        raise UserError("Name at least one picture or folder after the model.")
    drawings = _drawing_paths(pictures, Path(options.draw)) if options.draw else []
    check_outputs(drawings, overwrite=options.overwrite, inputs=pictures)
    from .predictor import Predictor

    predictions = Predictor(options).stream(pictures)
    return map(_drawn, predictions, drawings) if drawings else predictions


def _pictures_in(entry: FilePath) -> list[Path]:
    path = Path(entry)
    if path.is_dir():
        found = [file for file in walk(path) if is_picture(file)]
    elif not path.exists() and any(sign in str(path) for sign in "*?["):
        matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
        found = [Path(match) for match in matches if is_picture(Path(match))]
    else:
        return [path]
    if not found:
        raise UserError(f"{entry} holds no pictures.")
    return found


def _drawing_paths(pictures: list[Path], folder: Path) -> list[Path]:
    """A JPEG of each picture's name; pictures that share a name get -2, -3 and so on."""
    names: dict[str, str] = {}  # by lower case, as many file systems compare them
    next_numbers: dict[str, Iterator[int]] = {}
    for picture in pictures:
        name, numbers = f"{picture.stem}.jpg", next_numbers.setdefault(picture.stem.lower(), itertools.count(2))
        while name.lower() in names:
            name = f"{picture.stem}-{next(numbers)}.jpg"
        names[name.lower()] = name
    return [folder / name for name in names.values()]


def _drawn(prediction: Prediction, path: Path) -> Prediction:
    if prediction.image and not prediction.error:
        write_atomically(path, draw_detections(prediction.image, prediction.detections))
    return prediction
