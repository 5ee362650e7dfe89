"""Finding, reading and safely writing files."""

import operator
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from .messages import UserError

CLUTTER_FOLDERS = {"__MACOSX", "@eaDir"}
RUN_FOLDER_SIGNS = {"config.toml", "history.csv"}
RUN_SUFFIXES = (".csv", ".json", ".toml", ".html", ".pt", ".onnx", ".tflite", ".pte")
MAX_TEXT_BYTES = 2 << 30
MAX_FOLDER_DEPTH = 64


def scan(root: Path) -> Iterator[tuple[str, list[str]]]:
    """Each folder below `root` with its files' names in order, less hidden files, clutter and what our runs wrote."""
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if is_run := folder != str(root) and RUN_FOLDER_SIGNS.issubset(names):
            names = [name for name in names if name[0] != "." and not name.endswith(RUN_SUFFIXES)]
        if is_run or real in visited:
            subfolders.clear()
        if real in visited or (is_run and not names):
            continue
        if folder.count(os.sep) - str(root).count(os.sep) > MAX_FOLDER_DEPTH:
            raise UserError(f"{root} has folders nested deeper than the limit of {MAX_FOLDER_DEPTH}.")
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name not in CLUTTER_FOLDERS)
        yield folder, sorted(name for name in names if name[0] != ".")


def walk(root: Path) -> Iterator[Path]:
    for folder, names in scan(root):
        yield from map(Path(folder).joinpath, names)


def cache_folder(name: str) -> Path:
    """For what can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mobilenets", name)


def shared_start(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    """How many leading parts two paths have in common."""
    return sum(1 for _ in takewhile(bool, map(operator.eq, first, second)))


def short_stem(path: Path, most_bytes: int) -> str:
    """File systems limit a name's bytes, not its letters."""
    stem = path.stem
    while len(os.fsencode(stem)) > most_bytes:
        stem = stem[:-1]
    return stem


def read_text(path: Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    if path.stat().st_size > most_bytes:
        raise UserError(f"{path} is larger than the limit of {most_bytes >> 20:,} MB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Leaves either the old file or the whole new one, whatever interrupts the write."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{zlib.crc32(os.fsencode(path.name)):x}.partial")
    try:
        partial.unlink(missing_ok=True)  # a link of that name would lead elsewhere
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. What was saved before is intact.") from error
    finally:
        partial.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path], *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuses, before any work, files that cannot be written or would replace something."""
    existing = []
    for path in outputs:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UserError(f"Cannot write {path}: {folder} is not a writable folder.")
        if path.is_dir():
            raise UserError(f"{path} is a folder. Give the name of a file.")
        if path.exists():
            existing.append(path)
    if not existing:
        return
    protected = {path.resolve() for path in inputs}
    for path in existing:
        if path.resolve() in protected:
            raise UserError(f"{path} is an input, and inputs are never overwritten. Choose another place.")
    if not overwrite:
        raise UserError(f"{existing[0]} exists. Choose another place, or add --overwrite.")
