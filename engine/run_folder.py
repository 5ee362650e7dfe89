"""The run folder: claiming it, and what is kept in it."""

import hashlib
import itertools
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
import msgspec
import tomli_w

from ..configuring import is_path, read_config
from ..files import check_outputs, walk, write_atomically
from ..inference.pictures import is_picture
from ..messages import UserError, say
from ..options import TrainOptions, flag
from .history import Row, as_csv
from .model_file import FORMAT_VERSION, RUN_STATE, load_tensors, save_tensors

CONFIG, STATE, HISTORY, METRICS, REPORT = "config.toml", "state.pt", "history.csv", "metrics.json", "report.html"
MODEL, PREDICTIONS, DEMO_DATA, LOCK, RECORD = "model.pt", "predictions", "demo-data", ".lock", "run.json"
SAMPLE_PREFIX = f"{PREDICTIONS}/sample"
TEACHER_LABELS, TEACHER_ANSWERS = "teacher-labels.json", "teacher-answers.pt"
# Those that a head writes. Among several heads, each starts with the head's name and a dot.
HEAD_FILES = ("results-val.json", "results-test.json", TEACHER_LABELS, TEACHER_ANSWERS, f"{SAMPLE_PREFIX}[0-9]-*.jpg")
# These say where and how a sitting runs, not what it computes.
NOT_STORED = ("out", "resume", "overwrite", "config", "device")
# The data is recognised by its content, so it may move.
FREE_ON_RESUME = ("data", "pictures", "data_format", "ignore", "label_column", "split_column", "save")


NEW_RUN = "For a new run, leave out --resume."


class Record(msgspec.Struct):
    """What a run knows of itself, with or without a state to resume from."""

    fingerprint: str
    replaces: list[str]
    """The SHA-256 of each model that --overwrite gave up."""
    saved: list[str] = []


@dataclass
class Run:
    folder: Path
    options: TrainOptions
    began: float = field(default_factory=time.monotonic)

    @property
    def model_path(self) -> Path:
        return Path(self.options.save or self.folder / MODEL)

    @property
    def exists(self) -> bool:
        return (self.folder / CONFIG).exists() and (self.folder / HISTORY).exists()

    @property
    def outputs(self) -> list[Path]:
        """Where this run's model goes, and where that of the run it replaces may be."""
        return [self.model_path, *[self.folder / MODEL] * (self.exists and self.options.overwrite)]

    def files(self) -> list[Path]:
        """What a run writes in its folder, less the model."""
        named = [self.folder / name for name in (CONFIG, STATE, HISTORY, METRICS, REPORT, RECORD)]
        patterns = [Path(name).with_name(prefix + Path(name).name) for name in HEAD_FILES for prefix in ("", "*.")]
        return named + [path for pattern in patterns for path in self.folder.glob(pattern.as_posix())]

    def start(self, data: str, weights: str) -> None:
        """Takes their fingerprints. Call once the data is read and sound: only then does an earlier run give way."""
        if self.options.resume:
            state = self.saved_state(needed=not self._record.fingerprint)
            before = state["fingerprint"] if state else self._record.fingerprint
            # Format version 1 has more between the two in a multitask run.
            if before and not (before.startswith(data) and before.endswith(weights)):
                raise UserError(
                    f"The data or the starting weights have changed since the run in {self.folder} began"
                    + ", or this release reads the data differently" * (self.format_version == 1)
                    + f". Put them back as they were. {NEW_RUN}"
                )
            self._record.fingerprint = data + weights
        else:
            self._record = Record(data + weights, [_digest(path) for path in self.outputs if self.options.overwrite])
            for path in self.files():
                path.unlink(missing_ok=True)
            write_atomically(self.folder / CONFIG, tomli_w.dumps(_stored(self.options)).encode(errors="replace"))
            write_atomically(self.folder / HISTORY, as_csv([]))
        write_atomically(self.folder / RECORD, msgspec.json.encode(self._record))

    @cached_property
    def _record(self) -> Record:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self.folder / RECORD).read_bytes(), type=Record)
        # Format version 1 kept none. Its model is in its folder, or was written before its scores.
        model = Path(read_config(self.folder / CONFIG, type(self.options)).get("save", ""))
        scores = self.folder / METRICS
        own = [model] if model.is_file() and scores.exists() and model.stat().st_mtime <= scores.stat().st_mtime else []
        return Record("", [], [_digest(path) for path in (self.folder / MODEL, *own)])

    def may_replace(self, path: Path) -> bool:
        return not path.exists() or _digest(path) in self._record.replaces + self._record.saved

    def save_model(self, content: bytes) -> Path:
        """Returns where it went. Another run may have taken the place since this one began."""
        numbered = (self.folder / f"model-{number}.pt" for number in itertools.count(2))
        path = next(filter(self.may_replace, itertools.chain([self.model_path, self.folder / MODEL], numbered)))
        if path != self.model_path:
            say(f"Something else has written {self.model_path} since this run began, so the model goes to {path}.")
        self._record.saved.append(hashlib.sha256(content).hexdigest())
        write_atomically(self.folder / RECORD, msgspec.json.encode(self._record))
        write_atomically(path, content)
        if _digest(self.folder / MODEL) in self._record.replaces and path.resolve() != (self.folder / MODEL).resolve():
            (self.folder / MODEL).unlink(missing_ok=True)  # it would lie beside scores that are not its own
        return path

    @cached_property
    def format_version(self) -> int:
        """That under which the run began, whose splits and defaults it must keep."""
        if not (self.options.resume and (state := self.saved_state(needed=False))):
            return FORMAT_VERSION
        return state.get("began_under") or (1 if state.get("version_1", True) else 2)

    def saved_state(self, needed: bool = True) -> dict[str, Any] | None:
        if (self.folder / STATE).exists():
            return load_tensors(self.folder / STATE, RUN_STATE)
        if needed and (self.folder / METRICS).exists():
            raise UserError(f"The run in {self.folder} has ended, and has no {STATE} to go on from. {NEW_RUN}")
        return None

    def save_state(self, state: dict[str, Any], history: list[Row]) -> None:
        state = state | {
            "history": history,
            "fingerprint": self._record.fingerprint,
            "began_under": self.format_version,
        }
        save_tensors(self.folder / STATE, RUN_STATE, state)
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
        run = Run(folder, _resumed(options, folder) if options.resume else options)
        _check_nothing_is_lost(run)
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


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _check_nothing_is_lost(run: Run) -> None:
    options = run.options
    if run.model_path.resolve() in [path.resolve() for path in run.files()]:
        raise UserError(f"--save {options.save} is one of the run's own files. Choose another name.")
    if run.exists and not (options.overwrite or options.resume):
        raise UserError(f"{run.folder} holds a run. Add --resume or --overwrite, or choose another --out.")
    check_inputs(run, options)
    if options.resume and not run.may_replace(run.model_path):
        raise UserError(f"{run.model_path} is not this run's model, and would be lost. Choose another --save.")


def check_inputs(run: Run, options: TrainOptions) -> None:
    """The run must neither replace nor hide the files that `options` name."""
    given = {name: value for name, value in asdict(options).items() if value and name not in ("out", "save")}
    named = [Path(value) for name, value in given.items() if is_path(name, value, Path())]
    folder = run.folder.resolve()
    for source in map(Path.resolve, named):
        if folder == source or (
            folder.is_relative_to(source) and not run.exists and any(map(is_picture, walk(folder)))
        ):
            raise UserError(f"--out {run.folder} holds the data's own pictures. Choose a folder of its own.")
    inputs = named + ([Path(options.config)] if options.config and not options.resume else [])
    if run.model_path.exists():  # an earlier model may lie among the data; anything else there is an input
        inputs += [path for source in named for path in walk(source) if path.suffix != ".pt"]
    demo_files = walk(run.folder / DEMO_DATA) if options.is_demo else []
    replacing = run.options.overwrite or run.options.resume
    check_outputs([*run.files(), *run.outputs, *demo_files], overwrite=replacing, inputs=inputs)


def _stored(options: TrainOptions) -> dict[str, Any]:
    kept = {name: value for name, value in asdict(options).items() if value is not None and name not in NOT_STORED}
    return {name: str(Path(value).resolve()) if is_path(name, value, Path()) else value for name, value in kept.items()}


def _resumed(options: TrainOptions, folder: Path) -> TrainOptions:
    if not (folder / CONFIG).exists():
        raise UserError(f"{folder} holds no run to resume. Name the run with --out, or leave out --resume.")
    stored = read_config(folder / CONFIG, type(options))
    given = {name: value for name, value in _stored(options).items() if name in options.given()}
    before = asdict(type(options)()) | stored  # a run from an earlier release lacks the newer options
    changed = [name for name, value in given.items() if value != before[name] and name not in FREE_ON_RESUME]
    if changed:
        differences = "; ".join(f"{flag(key)} was {stored.get(key, 'not set')}, not {given[key]}" for key in changed)
        raise UserError(f"The run in {folder} cannot resume with other flags: {differences}.")
    return options.changed(**(stored | given))
