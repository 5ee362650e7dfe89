"""Small vision models, trained on your own pictures. Each command of the command line is a function here."""

from .api.commands import detect, evaluate, inspect, load, predict, profile
from .cli.process import prepare_process
from .messages import UserError

__all__ = ["UserError", "detect", "evaluate", "inspect", "load", "predict", "prepare_process", "profile"]
