"""The command line: parses flags into a command's options, calls the API and prints."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cyclopts

from .. import options
from ..api import commands
from ..messages import UserError, is_first_process, printable
from ..tasks.registry import training_commands
from . import printing, scores
from .process import prepare_process

COMMANDS: dict[str, tuple[type, Callable[[Any], int | None]]] = {
    **{name: (kind, scores.show_training) for name, kind in training_commands().items()},
    "evaluate": (options.EvaluateOptions, scores.show_scores),
    "predict": (options.PredictOptions, printing.show_predictions),
    "export": (options.ExportOptions, printing.show_export),
    "profile": (options.ProfileOptions, printing.show_profile),
    "inspect": (options.InspectOptions, printing.show_inspection),
}
INTERRUPTED = 130


@dataclass(frozen=True, kw_only=True)
class OutputFlags:
    json: bool = False
    """Write the result to standard output as JSON."""
    debug: bool = False
    """Show a traceback with an error."""


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    chosen, bound, _ = _app(arguments).parse_args(arguments, exit_on_error=True, print_error=True)
    if (name := chosen.__name__) not in COMMANDS:  # --help or --version
        chosen(*bound.args, **bound.kwargs)
        return 0
    given = dict(bound.arguments)
    as_json, debug = given.pop("json", False), given.pop("debug", False)
    prepare_process()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name that the terminal cannot show must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        result = commands.train(name, **given) if name in training_commands() else getattr(commands, name)(**given)
        return ((printing.show_json if as_json else COMMANDS[name][1])(result) if is_first_process() else 0) or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if debug:
            raise
        print(printable(f"Error: {_explained(error)}"), file=sys.stderr)
        return 1


def _explained(error: Exception) -> str:
    if isinstance(error, UserError | OSError):
        return str(error)
    if isinstance(error, MemoryError) or any(sign in str(error) for sign in ("out of memory", "can't allocate memory")):
        return "Out of memory. Lower --batch-size or --resolution."
    return f"{type(error).__name__}: {error!s:.300}\nThis was not foreseen. Add --debug to see where it happened."


def _app(arguments: Sequence[str]) -> cyclopts.App:
    app = cyclopts.App(
        "mobilenets",
        help="Train small vision models on your own pictures, on the machine you have.",
        help_format="plaintext",
        version=_version,
        default_parameter=cyclopts.Parameter(negative_iterable=(), json_list=False, show_default=False),
    )
    # Building every command would cost a tenth of a second.
    for place, name in enumerate([name for name in arguments[:1] if name in COMMANDS] or COMMANDS):
        kind = COMMANDS[name][0]
        flags = type(name, (OutputFlags, kind), {"__doc__": kind.__doc__})
        app.command(dataclass(frozen=True)(flags), name=name, sort_key=place)
    return app


def _version() -> str:
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name="mobilenets")), "a checkout, not installed")
