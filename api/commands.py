"""The public functions. Each imports its work when called, so that importing the package is instant."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from inspect import signature
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from ..options import (
    DetectOptions,
    EvaluateOptions,
    FilePath,
    InspectOptions,
    PredictOptions,
    ProfileOptions,
    SomeOptions,
    build_options,
)

if TYPE_CHECKING:
    from ..inference.results import Prediction, TrainingResult
    from .predictor import Predictor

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


@takes(DetectOptions)
def detect(options: DetectOptions) -> TrainingResult:
    """Trains an object detector, and returns its scores and where its files are."""
    from ..tasks.detection.trainer import train_detector

    return train_detector(options)


@takes(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> dict[str, Any]:
    """Scores a model on a data set, or a COCO results file against its annotations."""
    from .evaluation import run_evaluation

    return run_evaluation(options)


@takes(PredictOptions)
def predict(options: PredictOptions) -> Iterator[Prediction]:
    """Yields a prediction for each picture as it is made. One that cannot be read has its `error` set."""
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
    model: FilePath, *, threshold: float | None = None, proposals: int | None = None, device: str = "auto"
) -> Predictor:
    """A callable that takes a path, a PIL image, an RGB array or a list of them."""
    from .predictor import Predictor

    return Predictor(PredictOptions(model, [], threshold=threshold, proposals=proposals, device=device))
