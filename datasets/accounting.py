"""Says which files a reading rests on, and names those that it leaves unused."""

import os
import re
from collections import defaultdict
from pathlib import Path

from ..files import cache_folder
from ..inference.pictures import is_picture
from ..inference.video import SUFFIXES as VIDEOS
from ..messages import some_of
from .dataset import Reading
from .index import Folder, folder_of, identity
from .split_names import UNSPLIT, parsed

LABEL_SUFFIXES = (
    *(".json", ".jsonl", ".ndjson", ".xml", ".csv", ".tsv", ".txt", ".yaml", ".yml", ".names", ".data", ".mat"),
    *(".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".tfrecord", ".record", ".pbtxt", ".zip", ".tar", ".gz", ".7z"),
)
OTHER_PICTURES = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".dcm", ".ppm", ".pgm", ".jp2", ".jxl", ".psd")
PROSE = re.compile("readme|licen[cs]e|notice|copying|requirements", re.IGNORECASE)
FILES_NAMED = 4


def origin_of(reading: Reading, folder: Folder) -> str:
    alike = defaultdict(list)
    for path in reading.sources:  # among the pictures' own .txt files, a list of names or of a split stands out
        alike[path.suffix.lower(), path.suffix.lower() == ".txt" and not folder.matches(path.stem, path)].append(path)
    parts: list[str] = []
    for (suffix, _), paths in alike.items():
        homes = dict.fromkeys(f"{folder.short(path.parent)}{os.sep}" for path in paths if path.parent != folder.root)
        together = f"{len(paths):,} {suffix or 'label'} files" + (f" in {some_of(homes, 3)}" if homes else "")
        parts += map(folder.short, paths) if len(paths) <= FILES_NAMED else [together]
    if folder.path.is_relative_to(cache_folder("frames")) and folder.given != folder.path:
        return f"the frames of {folder.given}, kept in {folder.path},"
    origin = ", ".join(parts) or f"the pictures in {folder.given}"
    origin += f" (columns {some_of(reading.columns, 10)})" if reading.columns else ""
    return origin + (f" from {folder.given.name}, unpacked to {folder.path}," if folder.given != folder.path else "")


def note_the_unused(reading: Reading, folder: Folder) -> None:
    """Of a folder, all that is not used or named yet. Beside a named file, the pictures among those that it lists."""
    files = reading.examples.files.tolist()
    pictures, others = (_beside(files, folder), []) if folder.file else (folder.pictures, folder.files())
    used = set(files) if files != pictures else None
    known = {*map(str, reading.sources), *map(str, reading.companions), *reading.notes.places()}
    if used and (rest := [picture for picture in pictures if picture not in used and picture not in known]):
        spelt = set(map(identity, used))
        unlisted = (picture for picture in rest if identity(picture) not in spelt)
        reading.notes.add_each("Pictures that the labels do not list, left out", unlisted)
    others = [path for path in others if str(path) not in known and not PROSE.match(path.name)]
    for finding, suffixes in (
        ("Files that may hold labels, and were not read", LABEL_SUFFIXES),
        ("Videos, and pictures in a format that cannot be read, left out", (*OTHER_PICTURES, *VIDEOS)),
    ):
        reading.notes.add_each(finding, (path for path in others if path.suffix.lower() in suffixes))
    sample = slice(None, None, 1 + len(reading.splits) // 20_000)
    unsplit = reading.examples.files[sample][reading.splits[sample] == UNSPLIT]
    names = {name for own in set(map(folder_of, unsplit)) for name in folder.parts(own) if parsed(name).split}
    names -= set(reading.classes)
    reading.notes.add_each("Folders that were not taken for a split; call one just val or test", sorted(names))


def _beside(used: list[str], folder: Folder) -> list[str]:
    homes = (home for home in sorted(set(map(folder_of, used))) if Path(home).is_dir())
    paths = (f"{home}{os.sep}{name}" for home in homes for name in sorted(os.listdir(home)) if name[0] != ".")  # noqa: PTH208
    return [path for path in paths if is_picture(path) and not folder.is_ignored(path)]
