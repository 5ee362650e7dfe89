"""`predict`: finds the inputs, checks where their drawings go, and runs the model."""

import glob
import itertools
import os
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..files import check_outputs, short_stem, walk, write_atomically
from ..inference.answering import with_progress
from ..inference.drawing import Canvas
from ..inference.pictures import PictureError, is_picture
from ..inference.results import Prediction
from ..inference.video import Frame, is_video, read_frames, video_writer
from ..messages import UserError, counted, say
from ..options import FilePath, PredictOptions
from ..threads import in_order
from .predictor import Predictor

DRAWN_AHEAD, MOST_NAME_BYTES = 4, 240


def run_prediction(options: PredictOptions) -> Iterator[Prediction]:
    inputs = [file for entry in options.inputs for file in _files_in(entry)]
    if not inputs:
        raise UserError("Name at least one picture, video or folder after the model.")
    if options.labels_format and not options.save_labels:
        raise UserError("--labels-format goes with --save-labels FILE.")
    if options.save_labels:
        return _labelled(options, inputs, Path(options.save_labels))
    drawings = _drawings(options, inputs)
    return _predictions(Predictor(options), inputs, drawings)


def _labelled(options: PredictOptions, inputs: list[Path], target: Path) -> Iterator[Prediction]:
    """A video is labelled in its frames that differ, which go to a folder beside the labels."""
    from ..datasets.frames import write_frames
    from ..datasets.model_labels import check_suffix, chosen_format, labels_file
    from ..datasets.provenance import made_by

    examples = [Path(options.examples), *walk(Path(options.examples))] if options.examples else []
    check_outputs([target], overwrite=options.overwrite, inputs=[*inputs, Path(options.model), *examples])
    check_suffix(target)
    options.note_unused(["on_boxes"], "the labels are the first model's")
    if videos := [file.absolute() for file in dict.fromkeys(inputs) if is_video(file)]:
        frames = target.with_name(f"{target.stem}-frames")
        if frames.exists() and not options.overwrite:
            raise UserError(f"{frames} exists. Choose another --save-labels, or add --overwrite.")
        written = write_frames(videos, Path(os.path.commonpath([video.parent for video in videos])), frames)
        inputs = [*itertools.filterfalse(is_video, inputs), *written]
    inputs = list(dict.fromkeys(inputs))
    drawings, predictor = _drawings(options, inputs), Predictor(options, [file for file in inputs if file.is_file()])
    format = chosen_format(predictor.description, target, options.labels_format)
    predictions = list(with_progress(_predictions(predictor, inputs, drawings), len(inputs)))
    if sound := [prediction for prediction in predictions if not prediction.error]:
        (head,) = predictor.description.heads.values()
        write_atomically(target, labels_file(sound, head, target, format, made_by(options.model)))
        say(f"Model-labelled {counted(len(sound), 'picture')}: {target}")
    return iter(predictions)


def _drawings(options: PredictOptions, inputs: list[Path]) -> list[Path | None]:
    drawings: list[Path | None] = [None] * len(inputs)
    if options.draw:
        drawings = list(paths := _drawing_paths(inputs, Path(options.draw)))
        check_outputs(paths, overwrite=options.overwrite, inputs=inputs)
    return drawings


def _predictions(predictor: Predictor, inputs: list[Path], drawings: list[Path | None]) -> Iterator[Prediction]:
    for videos, group in itertools.groupby(zip(inputs, drawings, strict=True), lambda pair: is_video(pair[0])):
        files, targets = zip(*group, strict=True)
        if videos:
            for file, target in zip(files, targets, strict=True):
                yield from _video_predictions(predictor, file, target)
        elif targets[0]:
            pairs = zip(predictor.stream(files), targets, strict=True)
            yield from in_order(lambda pair: _drawn(*pair), pairs, DRAWN_AHEAD)
        else:
            yield from predictor.stream(files)


def _video_predictions(predictor: Predictor, video: Path, drawing: Path | None) -> Iterator[Prediction]:
    waiting: deque[Frame] = deque()
    failures: list[PictureError] = []

    def pixels() -> Iterator[np.ndarray]:
        try:
            for frame in read_frames(video):
                waiting.append(frame)
                yield frame.pixels
        except PictureError as error:  # the frames before the damage still count
            failures.append(error)

    with ExitStack() as files:
        write = None
        for prediction in predictor.stream(pixels(), copy=False):
            frame = waiting.popleft()
            if drawing:
                write = write or files.enter_context(video_writer(drawing))
                write(Canvas(frame.pixels).with_prediction(prediction).picture, frame.seconds)
            yield replace(prediction, image=str(video), frame=frame.number, seconds=frame.seconds)
    yield from (Prediction(str(video), error=str(error)) for error in failures)


def _files_in(entry: FilePath) -> list[Path]:
    """A folder gives its pictures, or its videos if it has no pictures."""
    path = Path(entry)
    if path.is_dir():
        files = list(walk(path))
        found = list(filter(is_picture, files)) or list(filter(is_video, files))
    elif not path.exists() and any(sign in str(path) for sign in "*?["):
        matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
        found = [match for match in map(Path, matches) if is_picture(match) or is_video(match)]
    else:
        return [path]
    if not found:
        raise UserError(f"{entry} holds no pictures.")
    return found


def _drawing_paths(inputs: list[Path], folder: Path) -> list[Path]:
    """A JPEG or an MP4 of each input's name; inputs that share a name get -2, -3 and so on."""
    names: dict[str, str] = {}  # by lower case, as many file systems compare them
    next_numbers: dict[str, Iterator[int]] = {}
    for file in inputs:
        stem, suffix = short_stem(file, MOST_NAME_BYTES), ".mp4" if is_video(file) else ".jpg"
        name, numbers = stem + suffix, next_numbers.setdefault(stem.lower(), itertools.count(2))
        while name.lower() in names:
            name = f"{stem}-{next(numbers)}{suffix}"
        names[name.lower()] = name
    return [folder / name for name in names.values()]


def _drawn(prediction: Prediction, path: Path) -> Prediction:
    if prediction.image and not prediction.error:
        write_atomically(path, Canvas(prediction.image).with_prediction(prediction).as_jpeg())
    return prediction
