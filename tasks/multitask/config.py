"""The TOML file of a multitask run. Never imports torch."""

from pathlib import Path
from typing import Any

from ...configuring import build_options, laid_over, options_in, read_toml
from ...messages import UserError
from ...options import MultitaskOptions, TrainOptions
from ..registry import training_commands

# The backbone and the loop are shared, so these hold for the whole run.
RUN_OPTIONS = (
    *("backbone", "width", "resolution", "weights", "init", "freeze_backbone", "budget_ms", "timings", "out", "save"),
    *("epochs", "minutes", "recipe", "precision", "seed", "device", "resume", "overwrite", "config", "head"),
)
MAX_HEADS = 64


def with_file_settings(options: MultitaskOptions) -> MultitaskOptions:
    """Adds the options at the top of the file. Those given directly win."""
    if not options.file:
        return options
    path = Path(options.file)
    table = {key: value for key, value in read_toml(path).items() if key.lower() != "heads"}
    top = options_in(table, path, MultitaskOptions)
    return build_options(MultitaskOptions, laid_over(top, {name: getattr(options, name) for name in options.given()}))


def read_heads(path: Path, shared: dict[str, Any]) -> dict[str, tuple[str, TrainOptions]]:
    """Each head's command, and its options laid over `shared`."""
    tables = {key.lower(): value for key, value in read_toml(path).items()}.get("heads")
    if not isinstance(tables, dict) or not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise UserError(f'{path} needs a table for each head, such as [heads.dog] with task = "classify", data = "…".')
    if len(tables) > MAX_HEADS:
        raise UserError(f"{path} has more heads than the limit of {MAX_HEADS}.")
    heads = {}
    for name, table in tables.items():
        try:
            heads[name] = _head(name, {key.lower(): value for key, value in table.items()}, path, shared)
        except UserError as error:
            raise UserError(f"[heads.{name}] in {path}: {error}") from error
    return heads


def _head(name: str, table: dict[str, Any], path: Path, shared: dict[str, Any]) -> tuple[str, TrainOptions]:
    task = str(table.pop("task", "")).lower()
    commands = {name: flags for name, flags in training_commands().items() if flags is not MultitaskOptions}
    command = "distill" if "teacher" in table else task
    if command not in commands:
        raise UserError(f"Give it a teacher, or a task: {', '.join(commands)}.")
    own = options_in(table | ({"task": task} if task not in ("", command) else {}), path, commands[command])
    if misplaced := [key for key in own if key in RUN_OPTIONS]:
        raise UserError(f"{misplaced[0]} holds for all heads. Put it at the top of the file.")
    if not own.get("data"):
        raise UserError("It needs data, the path of its data set.")
    return command, build_options(commands[command], shared | own | {"head": name})
