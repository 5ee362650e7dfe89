"""The run folder: claiming it, and what is kept in it."""

import itertools
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from ..configuring import is_path, read_config
from ..files import check_outputs, walk, write_atomically
from ..messages import UserError
from ..options import TrainOptions, flag
from .history import Row, as_csv
from .model_file import RUN_STATE, load_tensors, save_tensors

CONFIG, STATE, HISTORY, METRICS, REPORT = "config.toml", "state.pt", "history.csv", "metrics.json", "report.html"
MODEL, PREDICTIONS, DEMO_DATA, LOCK = "model.pt", "predictions", "demo-data", ".lock"
SAMPLE_PREFIX = "sample"
TEACHER_LABELS, TEACHER_ANSWERS = "teacher-labels.json", "teacher-answers.pt"
# Those that a head writes. Among several heads, each starts with the head's name and a dot.
HEAD_FILES = (
    "results-val.json",
    "results-test.json",
    TEACHER_LABELS,
    TEACHER_ANSWERS,
    f"{PREDICTIONS}/{SAMPLE_PREFIX}[0-9]-*.jpg",
)
# These say where and how a sitting runs, not what it computes.
NOT_STORED = ("out", "resume", "overwrite", "config", "device")
# The data is recognised by its content, so it may move.
FREE_ON_RESUME = ("data", "pictures", "data_format", "ignore", "label_column", "split_column", "save")


@dataclass
class Run:
    folder: Path
    options: TrainOptions
    began: float = field(default_factory=time.monotonic)
    fingerprint: str = ""

    @property
    def model_path(self) -> Path:
        return Path(self.options.save or self.folder / MODEL)

    def files(self) -> list[Path]:
        """What a run writes in its folder, less the model."""
        named = [self.folder / name for name in (CONFIG, STATE, HISTORY, METRICS, REPORT)]
        patterns = [Path(name).with_name(prefix + Path(name).name) for name in HEAD_FILES for prefix in ("", "*.")]
        return named + [path for pattern in patterns for path in self.folder.glob(pattern.as_posix())]

    def start(self) -> None:
        """Call once the data is read and sound: only then does an earlier run's work give way."""
        if not self.options.resume:
            for path in self.files():
                path.unlink(missing_ok=True)
            write_atomically(self.folder / CONFIG, tomli_w.dumps(_stored(self.options)).encode())
            write_atomically(self.folder / HISTORY, as_csv([]))

    @cached_property
    def version_1(self) -> bool:
        """Whether the run began under format version 1, whose splits it must keep."""
        resumed = self.options.resume and (self.folder / STATE).exists()
        return resumed and load_tensors(self.folder / STATE, RUN_STATE).get("version_1", True)

    def saved_state(self) -> dict[str, Any] | None:
        if not (self.folder / STATE).exists():
            return None
        state = load_tensors(self.folder / STATE, RUN_STATE)
        if state["fingerprint"] != self.fingerprint:
            raise UserError(
                f"The data or the starting weights have changed since the run in {self.folder} began. "
                "Put them back as they were, or start a new run without --resume."
            )
        return state

    def save_state(self, state: dict[str, Any], history: list[Row]) -> None:
        save_tensors(
            self.folder / STATE,
            RUN_STATE,
            state | {"history": history, "fingerprint": self.fingerprint, "version_1": self.version_1},
        )
        write_atomically(self.folder / HISTORY, as_csv(history))

    def save_scores(self, metrics: dict[str, Any], history: list[Row]) -> None:
        write_atomically(self.folder / HISTORY, as_csv(history))
        write_atomically(self.folder / METRICS, json.dumps(metrics, indent=2, allow_nan=False).encode())


@contextmanager
def claim_run(options: TrainOptions, command: str) -> Iterator[Run]:
    """Locks the run folder, and checks that nothing will be lost. A resumed run gets its stored options back."""
    folder = Path(options.out) if options.out else default_folder(command, options.resume)
    check_outputs([folder / LOCK], overwrite=True)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"Another run is using {folder}. Wait for it, or choose another --out.") from None
    try:
        asked_to_save = options.save
        options = _resumed(options, folder) if options.resume else options
        run = Run(folder, options)
        _check_nothing_is_lost(run, replacing=options.overwrite or (options.resume and _is_own(asked_to_save, run)))
        yield run
    finally:
        lock.release()
        with suppress(OSError):
            if is_new and {path.name for path in folder.iterdir()} <= {LOCK}:
                (folder / LOCK).unlink(missing_ok=True)
                folder.rmdir()


def default_folder(command: str, resume: bool = False) -> Path:
    """The first unused of runs/detect, runs/detect-2 and so on; to resume, the last used."""
    previous = Path("runs", command)
    for number in itertools.count(1):
        folder = Path("runs", command if number == 1 else f"{command}-{number}")
        if not folder.exists():
            break
        previous = folder
    return previous if resume else folder


def _is_own(save: str | Path | None, run: Run) -> bool:
    """Whether a resumed run saves where it always meant to, or where there is nothing yet."""
    stored = read_config(run.folder / CONFIG, type(run.options)).get("save", run.folder / MODEL)
    return save is None or not Path(save).exists() or Path(save).resolve() == Path(stored).resolve()


def _check_nothing_is_lost(run: Run, replacing: bool) -> None:
    options = run.options
    if options.data and Path(options.data).resolve() == run.folder.resolve():
        raise UserError("--out is the data's own folder, where drawn pictures would be read as data. Choose another.")
    if run.model_path.resolve() in [path.resolve() for path in run.files()]:
        raise UserError(f"--save {options.save} is one of the run's own files. Choose another name.")
    named = [
        Path(value)
        for name, value in asdict(options).items()
        if value and name not in ("out", "save") and is_path(name, value, Path())
    ]
    inputs = named + ([Path(options.config)] if options.config and not options.resume else [])
    if run.model_path.exists():
        # An earlier model may lie among the data; anything else there is an input.
        inputs += [path for source in named for path in walk(source) if path.suffix != ".pt"]
    if (run.folder / CONFIG).exists() and (run.folder / HISTORY).exists() and not (replacing or options.resume):
        raise UserError(
            f"{run.folder} holds a run. Add --resume to go on with it, --overwrite, or choose another --out."
        )
    demo_files = walk(run.folder / DEMO_DATA) if options.is_demo else []
    check_outputs([*run.files(), run.model_path, *demo_files], overwrite=replacing, inputs=inputs)


def _stored(options: TrainOptions) -> dict[str, Any]:
    return {
        name: str(Path(value).resolve()) if is_path(name, value, Path()) else value
        for name, value in asdict(options).items()
        if value is not None and name not in NOT_STORED
    }


def _resumed(options: TrainOptions, folder: Path) -> TrainOptions:
    if not (folder / CONFIG).exists():
        raise UserError(f"{folder} holds no run to resume. Name the run with --out, or leave out --resume.")
    stored = read_config(folder / CONFIG, type(options))
    given = {name: value for name, value in _stored(options).items() if name in options.given()}
    before = asdict(type(options)()) | stored  # a run from an earlier release lacks the newer options
    changed = [name for name, value in given.items() if value != before[name] and name not in FREE_ON_RESUME]
    if changed:
        differences = "; ".join(
            f"{flag(name)} was {stored.get(name, 'not set')}, not {given[name]}" for name in changed
        )
        raise UserError(f"The run in {folder} cannot resume with other flags: {differences}.")
    return replace(options, **(stored | given))
