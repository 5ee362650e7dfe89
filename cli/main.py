"""The command line: parses flags into a command's options, calls the API and prints."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cyclopts

from ..api import commands
from ..messages import UserError, say
from ..options import DetectOptions, EvaluateOptions, InspectOptions, PredictOptions, ProfileOptions
from . import printing
from .process import prepare_process

COMMANDS: dict[str, tuple[type, Callable[..., Any], Callable[[Any, bool], int | None]]] = {
    "detect": (DetectOptions, commands.detect, printing.show_training),
    "evaluate": (EvaluateOptions, commands.evaluate, printing.show_scores),
    "predict": (PredictOptions, commands.predict, printing.show_predictions),
    "profile": (ProfileOptions, commands.profile, printing.show_profile),
    "inspect": (InspectOptions, commands.inspect, printing.show_inspection),
}
INTERRUPTED = 130


@dataclass(frozen=True, kw_only=True)
class OutputFlags:
    json: bool = False
    """Write the result to standard output as JSON."""
    debug: bool = False
    """Show a traceback with an error."""


def main(arguments: Sequence[str] | None = None) -> int:
    chosen, bound, _ = _app().parse_args(arguments, exit_on_error=True, print_error=True)
    if chosen.__name__ not in COMMANDS:  # --help or --version
        chosen(*bound.args, **bound.kwargs)
        return 0
    _, function, show = COMMANDS[chosen.__name__]
    given = dict(bound.arguments)
    as_json, debug = given.pop("json", False), given.pop("debug", False)
    prepare_process()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name that the terminal cannot show must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return show(function(**given), as_json) or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (UserError, OSError) as error:
        if debug:
            raise
        say(f"Error: {error}")
        return 1


def _app() -> cyclopts.App:
    app = cyclopts.App(
        "mobilenets",
        help="Train small vision models on your own pictures, on the machine you have.",
        help_format="plaintext",
        version=_version,
        default_parameter=cyclopts.Parameter(negative_iterable=(), json_list=False, show_default=False),
    )
    for place, (name, (options, _, _)) in enumerate(COMMANDS.items()):
        flags = type(name, (OutputFlags, options), {"__doc__": options.__doc__})
        app.command(dataclass(frozen=True)(flags), name=name, sort_key=place)
    return app


def _version() -> str:
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name="mobilenets")), "a checkout, not installed")
