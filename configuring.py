"""Builds checked options from arguments and from TOML files."""

import dataclasses
import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .files import read_text
from .messages import UserError
from .options import FilePath, Options, flag, is_names_file, is_short_name

SomeOptions = TypeVar("SomeOptions", bound=Options)
MAX_TOML_BYTES = 5 << 20
PATH_OPTIONS = ("data", "out", "save", "init", "pictures", "pretrain_on", "pairs_data", "examples", "timings", "file")
# These may also be a keyword or a hub name.
PATH_OR_NAME_OPTIONS = {"weights": ("auto", "none"), "teacher": (), "teacher_names": ("imagenet",)}


def build_options(kind: type[SomeOptions], given: dict[str, Any]) -> SomeOptions:
    """Checks the values' types. Values given directly win over those in a `config` file."""
    if given.get("config"):
        given = laid_over(read_config(Path(given["config"]), kind), given)
    types = {field.name: field.type for field in dataclasses.fields(kind)}
    options = kind(**{name: _checked(name, value, types[name]) for name, value in given.items()})
    vars(options)["_given"] = set(given)
    return options


def laid_over(stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """`given` laid over `stored`. A length in either unit replaces the stored one."""
    replaced = {"epochs", "minutes"} if given.get("epochs") or given.get("minutes") else set()
    return {name: value for name, value in stored.items() if name not in replaced} | given


def read_config(path: Path, kind: type[Options]) -> dict[str, Any]:
    return options_in(read_toml(path), path, kind)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_TOML_BYTES))
    except (OSError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"Cannot read the options in {path}: {error}") from error


def options_in(table: dict[str, Any], path: Path, kind: type[Options]) -> dict[str, Any]:
    """A table of the file at `path` as arguments, with its paths made relative to that file."""
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    known = [field.name for field in dataclasses.fields(kind)]
    for name, value in values.items():
        if name not in known:
            raise UserError(f"{path} has the unknown option {name!r}. Known: {', '.join(known)}.")
        if value and isinstance(value, str) and is_path(name, value, path.parent):
            values[name] = str(path.parent / Path(value).expanduser())
    return values


def is_path(name: str, value: FilePath, folder: Path) -> bool:
    """Whether an option's value names a file."""
    if name in PATH_OR_NAME_OPTIONS:
        return (
            value not in PATH_OR_NAME_OPTIONS[name] and (folder / value).exists() and not is_short_name(value, folder)
        )
    return name in PATH_OPTIONS or (name == "classes" and is_names_file(value))


def _checked(name: str, value: Any, annotation: Any) -> Any:
    if annotation == list[FilePath]:
        return [os.fspath(item) for item in ([value] if isinstance(value, str | os.PathLike) else value)]
    if annotation == list[str] | None and isinstance(value, str | dict):
        value = [value] if isinstance(value, str) else [f"{key}={item}" for key, item in value.items()]
    if name == "classes" and isinstance(value, list):  # a run may be resumed from another folder
        value = [str(Path(entry).absolute()) if is_names_file(entry) else entry for entry in value]
    if hasattr(value, "tolist"):  # NumPy's and torch's numbers
        value = value.tolist()
    if name == "resolution" and isinstance(value, list | tuple):
        value = "x".join(map(str, value))
    if value == "":  # as an unset shell variable gives; `--data ""` must not start the demo
        raise UserError(f"{flag(name)} is empty.")
    if annotation in (FilePath, FilePath | None):
        value, annotation = os.fspath(value) if isinstance(value, os.PathLike) else value, str | None
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        raise UserError(f"{flag(name)} cannot be {value!r}: {error}.") from None
