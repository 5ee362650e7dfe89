"""Small vision models, trained on your own pictures. Each command of the command line is a function here."""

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
]
