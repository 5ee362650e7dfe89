"""The public functions. Each imports its work when called, so that importing the package is instant."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from inspect import signature
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from ..configuring import SomeOptions, build_options
from ..messages import UserError, needs
from ..options import (
    AttributesOptions,
    ClassifyOptions,
    DetectOptions,
    DistillOptions,
    EvaluateOptions,
    ExportOptions,
    FilePath,
    GeolocateOptions,
    InspectOptions,
    MultitaskOptions,
    OutsideOptions,
    PredictOptions,
    ProfileOptions,
    TrainOptions,
)
from ..tasks.multitask.config import with_file_settings
from ..tasks.registry import training_commands

if TYPE_CHECKING:
    from ..inference.results import Prediction
    from .predictor import Predictor
    from .training import TrainingResult

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def takes(
    kind: Callable[Arguments, SomeOptions],
) -> Callable[[Callable[[SomeOptions], Result]], Callable[Arguments, Result]]:
    """Turns a function of an options object into a function of that object's fields."""

    def decorate(function: Callable[[SomeOptions], Result]) -> Callable[Arguments, Result]:
        @functools.wraps(function)
        def command(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            given = signature(kind).bind(*args, **kwargs).arguments
            return function(build_options(cast(type[SomeOptions], kind), given))

        vars(command)["__signature__"] = signature(kind).replace(return_annotation=function.__annotations__["return"])
        return command

    return decorate


def _train(command: str, options: TrainOptions) -> TrainingResult:
    with needs(None):
        from .training import run_training

    return run_training(command, with_file_settings(options) if isinstance(options, MultitaskOptions) else options)


def train(command: str, /, **options: Any) -> TrainingResult:
    """Any training command by its name, also that of a task without a function here."""
    if command not in (known := training_commands()):
        raise UserError(f"There is no training command {command!r}. Choose from {', '.join(known)}.")
    return _train(command, build_options(known[command], signature(known[command]).bind(**options).arguments))


@takes(DetectOptions)
def detect(options: DetectOptions) -> TrainingResult:
    """Trains an object detector, and returns its scores and where its files are."""
    return _train("detect", options)


@takes(ClassifyOptions)
def classify(options: ClassifyOptions) -> TrainingResult:
    """Trains a classifier."""
    return _train("classify", options)


@takes(GeolocateOptions)
def geolocate(options: GeolocateOptions) -> TrainingResult:
    """Trains a model that tells where a photo was taken."""
    return _train("geolocate", options)


@takes(AttributesOptions)
def attributes(options: AttributesOptions) -> TrainingResult:
    """Trains a multi-label model."""
    return _train("attributes", options)


@takes(DistillOptions)
def distill(options: DistillOptions) -> TrainingResult:
    """Trains a student from a teacher, on pictures that need no labels."""
    return _train("distill", options)


@takes(MultitaskOptions)
def multitask(options: MultitaskOptions) -> TrainingResult:
    """Trains several heads on one backbone."""
    return _train("multitask", options)


@takes(ExportOptions)
def export(options: ExportOptions) -> dict[str, Any]:
    """Writes a model as one verified file for a device, and returns what was measured."""
    with needs(None):
        from .exporting import run_export

    return run_export(options)


@takes(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> dict[str, Any]:
    """Scores a model on a data set, or a COCO results file against its annotations."""
    from .evaluation import run_evaluation

    return run_evaluation(options)


@takes(PredictOptions)
def predict(options: PredictOptions) -> Iterator[Prediction]:
    """Yields a prediction for each picture as it is made. One that cannot be read has its `error` set.

    With `save_labels`, all are made and the file is written before this returns.
    """
    from .prediction import run_prediction

    return run_prediction(options)


@takes(ProfileOptions)
def profile(options: ProfileOptions) -> dict[str, Any]:
    """Mult-adds, parameters and CPU latency of a trained model, or of one that the arguments describe."""
    from .profiling import run_profile

    return run_profile(options)


@takes(InspectOptions)
def inspect(options: InspectOptions) -> dict[str, Any]:
    """What a data set holds and what is wrong with it."""
    from .inspection import run_inspection

    return run_inspection(options)


def load(
    model: FilePath,
    *,
    threshold: float | None = None,
    top: int = 5,
    heads: list[str] | None = None,
    on_boxes: dict[str, FilePath] | None = None,
    proposals: int | None = None,
    device: str = "auto",
    backbone: str | None = None,
    weights: FilePath = "auto",
    face_crop: bool | None = None,
    classes: str | list[str] | dict[str, str] | None = None,
    examples: FilePath | None = None,
    task: str | None = None,
    **teacher: Any,
) -> Predictor:
    """A callable that takes a path, a PIL image, an RGB array or a list of them.

    `teacher` takes `teacher_output` and the other flags that describe an outside model.
    """
    given: dict[str, Any] = dict(locals(), inputs=[])
    given |= signature(OutsideOptions).bind(**given.pop("teacher")).arguments
    from .predictor import Predictor

    return Predictor(build_options(PredictOptions, given))
