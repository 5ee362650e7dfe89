"""Classes that a labelling tool keeps as tags of the whole picture."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..dataset import Reading, examples_of, objects
from ..index import Folder
from ..notes import Notes
from .class_names import with_classes
from .unlabelled import without_unlabelled

# A picture, its split and its tags.
Tagged = tuple[str, str, list[str]]


def tag_reading(format: str, by_file: Mapping[Path, Sequence[Tagged]], folder: Folder) -> Iterator[Reading]:
    """Files of different splits are one set. Others are rivals."""
    together = len(set(map(folder.split_of_file, by_file))) == len(by_file)
    for group in filter(None, [list(by_file)] if together else ([path] for path in by_file)):
        rows = [(file, split, tag) for path in group for file, split, tags in by_file[path] for tag in tags or [""]]
        files, splits, tags = map(objects, zip(*rows, strict=True))
        reading = Reading(format, group, examples_of(files), splits, Notes(folder.root))
        yield with_classes(without_unlabelled(reading, tags == "", "no tag", folder), tags[tags != ""].tolist())
