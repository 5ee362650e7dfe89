"""Small vision models, trained on your own pictures. Each command of the command line is a function here."""

# The folder export/ is loaded first. Loaded later, it would take the place of the function of that name.
from .export import __name__ as _  # isort: skip  # noqa: F401
from .api.commands import (
    attributes,
    classify,
    detect,
    distill,
    evaluate,
    export,
    geolocate,
    inspect,
    load,
    multitask,
    predict,
    profile,
    train,
)
from .cli.process import prepare_process
from .messages import UserError

__all__ = [
    "UserError",
    "attributes",
    "classify",
    "detect",
    "distill",
    "evaluate",
    "export",
    "geolocate",
    "inspect",
    "load",
    "multitask",
    "predict",
    "prepare_process",
    "profile",
    "train",
]
