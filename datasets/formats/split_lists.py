"""Text files that list each split's pictures, as VOC's ImageSets and Darknet's train.txt do."""

from collections.abc import Sequence
from pathlib import Path

from ...files import read_text
from ..index import Folder
from ..notes import Notes
from ..split_names import parsed, split_of_value


def lines_of(path: Path) -> list[str]:
    return [line for line in (line.strip().strip('"') for line in read_text(path).splitlines()) if line]


def listed_splits(files: Sequence[str], folder: Folder, notes: Notes) -> tuple[list[Path], list[tuple[str, str]]]:
    """The lists that name any of `files`, and each listed file with its split. Earlier files are preferred."""
    lists = [path for path in folder.files(".txt") if parsed(path.stem).split and split_of_value(path.stem)]
    lists = [path for path in lists if not folder.matches(path.stem, path)]  # test1.txt may label test1.jpg
    lists = [path for path in lists if path.parent.name.lower() == "main"] or lists
    ranks, used = {file: rank for rank, file in enumerate(files if lists else ())}, []
    listed: dict[tuple[str, str], None] = {}
    for path in lists:
        split = split_of_value(path.stem) or ""
        beside = {split_of_value(other.stem) for other in lists if other != path and other.parent == path.parent}
        if path.stem.lower() == "trainval" and beside >= {"train", "val"}:
            used.append(path)
            continue
        missing, count = [], len(listed)
        for line in lines_of(path):
            found = folder.matches(line, path, split) or folder.matches(line.split()[0], path, split)
            if known := [picture for picture in found if picture in ranks]:
                listed[min(known, key=ranks.__getitem__), split] = None
            elif not found:
                missing.append(f"{line} in {path}")
        if len(listed) > count:
            used.append(path)
            notes.add_each("Listed pictures that are missing", missing)
    if not listed:
        return [], []
    notes.add_each("Pictures in no split's list, left out", sorted(ranks.keys() - {file for file, _ in listed}))
    return used, list(listed)
