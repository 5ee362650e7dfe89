"""Unpacks a downloaded .zip into the user's cache, once for each content."""

import hashlib
import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from ..files import MAX_FOLDER_DEPTH, cache_folder
from ..messages import UserError

MAX_FILES, MAX_BYTES = 2_000_000, 100 << 30
# Pictures hardly shrink, so an archive that grows more than this is something else.
MAX_GROWTH, ALWAYS_ALLOWED_BYTES = 100, 100 << 20
BY_HAND = "Unpack it yourself, and give the folder as --data."


def unpacked(archive: Path) -> Path:
    try:
        with zipfile.ZipFile(archive, metadata_encoding="utf-8") as opened:
            entries = [entry for entry in opened.infolist() if not entry.filename.endswith(("/", "\\"))]
            listing = repr([(entry.filename, entry.CRC, entry.file_size) for entry in entries])
            folder = cache_folder("archives") / hashlib.sha256(listing.encode()).hexdigest()[:16]
            if not (folder / archive.stem).is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                _check(entries, archive, shutil.disk_usage(folder).free)
                _extract(opened, entries, folder / archive.stem)
            return folder / archive.stem
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeDecodeError) as error:
        raise UserError(f"{archive} cannot be unpacked: {error}. {BY_HAND}") from error


def _check(entries: list[zipfile.ZipInfo], archive: Path, free: int) -> None:
    size = sum(entry.file_size for entry in entries)
    if len(entries) > MAX_FILES or size > min(
        MAX_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * archive.stat().st_size)
    ):
        raise UserError(
            f"{archive} holds {len(entries):,} files of {size >> 20:,} MB. The limits are {MAX_FILES:,} files, "
            f"{MAX_BYTES >> 30} GB and {MAX_GROWTH} times the archive's own size. {BY_HAND}"
        )
    if size > free:
        raise UserError(f"{archive} holds {size >> 20:,} MB, and the cache's disk has {free >> 20:,} free. {BY_HAND}")
    for entry in entries:
        path = PureWindowsPath(entry.filename)  # which knows both separators
        if path.anchor or ".." in path.parts or ":" in entry.filename[:2] or len(path.parts) > MAX_FOLDER_DEPTH:
            raise UserError(f"{archive} is refused: its {entry.filename!r} leads outside it or too deep.")


def _extract(opened: zipfile.ZipFile, entries: list[zipfile.ZipInfo], folder: Path) -> None:
    """The folder appears whole or not at all."""
    with TemporaryDirectory(dir=folder.parent) as scratch:
        (partial := Path(scratch, "partial")).mkdir()
        for entry in entries:
            entry.filename = entry.filename.replace("\\", "/")
            opened.extract(entry, partial)
        if not folder.is_dir():  # another process may have been quicker
            partial.rename(folder)
