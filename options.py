"""Every option, declared once: a field is the flag, the TOML key and the Python argument."""

import dataclasses
import math
import os
import re
import tomllib
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from .files import read_text
from .messages import UserError

FilePath = str | Path
Framework = Literal["anchorfree", "ssd300", "frcnn300", "frcnn600"]
Unlabelled = Literal["auto", "background", "skip"]

LIMITS = {
    "width": (0.05, 4),
    "resolution": (32, 2048),
    "epochs": (1, 1_000_000),
    "minutes": (0.001, 1_000_000),
    "batch_size": (1, 4096),
    "lr": (1e-9, math.inf),
    "seed": (0, 2**32 - 1),
    "proposals": (1, 5000),
    "classes": (1, 100_000),
    "threshold": (0, 1),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name, None)
            if value is not None and not low <= value <= high:
                raise UserError(f"{flag(name)} must lie between {low:g} and {high:g}, not {value}.")

    def given(self) -> set[str]:
        """The options that the user named, even if with their default value."""
        return vars(self).get("_given", set())


@dataclass(frozen=True, kw_only=True)
class BackboneOptions(Options):
    backbone: str | None = None
    """v1, v1-shallow, v1-full, v2, v3-small, v3-large, v4-small or a timm name. Default: follows --weights."""
    width: float | None = None
    """Width multiplier: scales every layer's channels. Default: that of --weights, else 1."""
    resolution: int | None = None
    """Side of the square input, in pixels. Default: the framework's own."""


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(Options):
    device: str = "auto"
    """auto (the default), cpu, mps, cuda or cuda:N."""


@dataclass(frozen=True, kw_only=True)
class ProposalOptions(Options):
    proposals: int | None = None
    """Faster-RCNN's proposals a picture; fewer are faster. Default: the model's, at first 300."""


@dataclass(frozen=True, kw_only=True)
class LabelOptions(Options):
    unlabelled: Unlabelled = "auto"
    """What pictures without a label file are for. auto takes them as background, but stops if they are most."""


@dataclass(frozen=True, kw_only=True)
class TrainOptions(DeviceOptions, BackboneOptions):
    data: FilePath | None = None
    """The data set's folder; its format is recognised. Without it, a generated demo set."""
    out: FilePath | None = None
    """The run folder. Default: a new folder under runs/."""
    save: FilePath | None = None
    """Where the model goes. Default: model.pt in the run folder."""
    weights: FilePath = "auto"
    """The backbone's pretrained weights: auto (the default), none, a file or folder, or a Hugging Face name."""
    init: FilePath | None = None
    """A trained model to start from."""
    head: str | None = None
    """The head to train. With --init, an existing name is fine-tuned and a new one is added."""
    flip: bool = True
    """Mirror pictures in training. Turn off where left and right matter."""
    colour: bool = True
    """Vary colours in training. Turn off where hue or brightness tells classes apart."""
    epochs: int | None = None
    """Passes over the data. Default: a number that suits the data set's size."""
    minutes: float | None = None
    """Fit the whole schedule into this time, in place of --epochs."""
    batch_size: int | None = None
    """Pictures a step. Default: the recipe's."""
    lr: float | None = None
    """Peak learning rate. Default: the recipe's."""
    recipe: Literal["default", "paper"] = "default"
    """paper trains with the paper's RMSprop, batch size and augmentation."""
    precision: Literal["auto", "float32"] = "auto"
    """auto (the default) trains in mixed precision where the hardware has it."""
    seed: int = 0
    """Seeds the starting weights, the order of pictures and their augmentation."""
    resume: bool = False
    """Go on with the run in --out, with the flags it was started with."""
    overwrite: bool = False
    """Replace an earlier run's files."""
    config: FilePath | None = None
    """A TOML file of these options. Flags win over it, and its paths are relative to it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.epochs and self.minutes:
            raise UserError("Give --epochs or --minutes, not both.")
        if self.resume and self.overwrite:
            raise UserError("Give --resume or --overwrite, not both.")
        if self.head is not None and not re.fullmatch(r"[\w-]+", self.head):
            raise UserError(f"--head takes letters, digits, _ and -, not {self.head!r}.")


@dataclass(frozen=True, kw_only=True)
class DetectOptions(LabelOptions, ProposalOptions, TrainOptions):
    """Train an object detector and report its COCO mAP."""

    framework: Framework | None = None
    """The detector. Default: that of --init, else anchorfree."""


@dataclass(frozen=True)
class EvaluateOptions(LabelOptions, ProposalOptions, DeviceOptions):
    """Score a model on a data set, or a COCO results file against its annotations."""

    model: FilePath | None = None
    """A trained model."""
    _: KW_ONLY
    data: FilePath | None = None
    """The data set to score the model on."""
    split: str | None = None
    """train, val, test or all. Default: val, or the only split."""
    head: str | None = None
    """Score only this head of the model."""
    save_results: FilePath | None = None
    """Write the detections to this COCO results file, with the data set's own ids."""
    results: FilePath | None = None
    """A COCO results file to score, in place of a model."""
    annotations: FilePath | None = None
    """The COCO annotations that --results is scored against."""
    overwrite: bool = False
    """Replace the file that --save-results names."""


@dataclass(frozen=True)
class PredictOptions(ProposalOptions, DeviceOptions):
    """Run a model on pictures."""

    model: FilePath
    """A trained model."""
    inputs: list[FilePath]
    """Pictures, folders or glob patterns."""
    _: KW_ONLY
    threshold: float | None = None
    """Lowest score to report. Default: the one chosen on the validation split."""
    draw: FilePath | None = None
    """Write the pictures, with their results drawn, to this folder."""
    overwrite: bool = False
    """Replace pictures in the --draw folder."""


@dataclass(frozen=True)
class ProfileOptions(ProposalOptions, BackboneOptions):
    """Count a model's mult-adds and parameters, and time it on this machine's CPU."""

    model: FilePath | None = None
    """A trained model. Without it, the flags describe one."""
    _: KW_ONLY
    framework: Framework | None = None
    """A detector. Without it, a classifier."""
    classes: int | None = None
    """Number of classes. Default: the paper's, 90 for a detector and 1000 for a classifier."""


@dataclass(frozen=True, kw_only=True)
class InspectOptions(Options):
    """Show what a data set holds and what is wrong with it."""

    data: FilePath
    """The data set's folder."""


SomeOptions = TypeVar("SomeOptions", bound=Options)
PATH_OPTIONS = ("data", "out", "save", "init")


def build_options(kind: type[SomeOptions], given: dict[str, Any]) -> SomeOptions:
    """Checks the values' types. Values given directly win over those in a `config` file."""
    if given.get("config"):
        given = _override(read_config(Path(given["config"]), kind), given)
    types = {field.name: field.type for field in dataclasses.fields(kind)}
    options = kind(**{name: _checked(name, value, types[name]) for name, value in given.items()})
    vars(options)["_given"] = set(given)
    return options


def _override(stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """`given` laid over `stored`. A length in either unit replaces the stored one."""
    replaced = {"epochs", "minutes"} if given.get("epochs") or given.get("minutes") else set()
    return {name: value for name, value in stored.items() if name not in replaced} | given


def read_config(path: Path, kind: type[Options]) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path))
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise UserError(f"Cannot read the options in {path}: {error}") from error
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    known = [field.name for field in dataclasses.fields(kind)]
    for name, value in values.items():
        if name not in known:
            raise UserError(f"{path} has the unknown option {name!r}. Known: {', '.join(known)}.")
        if value and isinstance(value, str) and is_path(name, value, path.parent):
            values[name] = str(path.parent / Path(value).expanduser())
    return values


def is_path(name: str, value: FilePath, folder: Path) -> bool:
    """Whether an option's value names a file. `weights` may also be a keyword or a hub name."""
    if name == "weights":
        return value not in ("auto", "none") and (folder / value).exists()
    return name in PATH_OPTIONS


def _checked(name: str, value: Any, annotation: Any) -> Any:
    if annotation == list[FilePath]:
        return [os.fspath(item) for item in ([value] if isinstance(value, str | os.PathLike) else value)]
    if value == "":  # as an unset shell variable gives; `--data ""` must not start the demo
        raise UserError(f"{flag(name)} is empty.")
    if annotation in (FilePath, FilePath | None):
        value, annotation = os.fspath(value) if isinstance(value, os.PathLike) else value, str | None
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        raise UserError(f"{flag(name)} cannot be {value!r}: {error}.") from None
