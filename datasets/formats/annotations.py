"""What the formats of boxes share: from a set's annotations to a checked reading."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...inference.answering import too_many_unreadable
from ...inference.pictures import Header, PictureError, read_header
from ...messages import UserError, some_of
from ..boxes import ANY_CLASS, Annotation
from ..dataset import Reading, examples_of, objects
from ..index import Folder, folder_of, identity, spelling, stem_of
from ..notes import Notes
from ..repairs import repaired
from ..split_names import UNSPLIT
from .split_lists import listed_splits

MASK_FOLDERS = ("SegmentationClass", "SegmentationObject")
DERIVED = re.compile(r"[-_. ](mask|vis|viz|preview|annotated|labell?ed|bbox|boxes|overlay|seg|gt)$")


def header_or_problem(file: str) -> Header | str:
    try:
        return read_header(file)
    except PictureError as error:
        return str(error)


def box_reading(
    format: str,
    sources: list[Path],
    annotations: Sequence[Annotation],
    folder: Folder,
    notes: Notes,
    class_ids: dict[str, int] | None = None,
) -> Reading:
    """Without `class_ids`, the classes are numbered from 1 in sorted order."""
    if class_ids is None:
        names = {box.name for annotation in annotations for box in annotation.boxes or ()}
        class_ids = {name: number for number, name in enumerate(sorted(names - {ANY_CLASS}), start=1)}
        for annotation in annotations if ANY_CLASS in names else ():
            annotation.boxes = annotation.boxes and [
                own
                for box in annotation.boxes
                for own in ([box] if box.name else (box._replace(name=name, crowd=True) for name in class_ids))
            ]
    annotations, objection = _without_unlabelled(annotations, folder, notes)
    found = [(one, folder.once(header_or_problem, one.file)) for one in annotations]
    readable = [(one, header) for one, header in found if not isinstance(header, str)]
    problems = [header for _, header in found if isinstance(header, str)]
    notes.add_each("Pictures that cannot be read, skipped", problems)
    kept = [one for one, _ in readable]
    labels = repaired(kept, [header for _, header in readable], class_ids, notes)
    examples = examples_of([one.file for one in kept], objects(labels))
    reading = Reading(format, sources, examples, objects(one.split for one in kept), notes, [*class_ids], class_ids)
    reading.companions += [one.file for one, header in found if isinstance(header, str)]
    reading.objection = too_many_unreadable(problems, len(found)) or objection or _unlearnable(reading)
    return reading


def _unlearnable(reading: Reading) -> str | None:
    corners = np.concatenate([np.zeros((0, 4)), *(own.boxes for own in reading.examples.sample(1000).labels)])
    if 2 * ((corners[:, 2:] - corners[:, :2]).min(1) < 1).sum() > len(corners):
        return (
            f"Most boxes in {some_of(reading.sources, 1)} are under a pixel, so they look like shares of the picture "
            "where pixels belong. Multiply them by each picture's width and height."
        )
    return None


def _without_unlabelled(
    annotations: Sequence[Annotation], folder: Folder, notes: Notes
) -> tuple[list[Annotation], str | None]:
    by_split, skipped, objection = defaultdict(list), set(), None
    for annotation in annotations:
        by_split[annotation.split].append(annotation)
    for split, own in by_split.items():
        bare = [annotation.file for annotation in own if annotation.boxes is None]
        # Test splits are often handed out without their labels.
        if skip := folder.options.unlabelled == "skip" or (split == "test" and len(bare) == len(own)):
            skipped.add(split)
        elif folder.options.unlabelled == "auto" and 2 * len(bare) > len(own):
            objection = (
                f"{len(bare):,} of {len(own):,} pictures{'' if split == UNSPLIT else f' in {split}'} have no "
                f"labels ({some_of(map(folder.short, bare), 3)}). If they are not labelled yet, add --unlabelled skip. "
                "If they show no objects, add --unlabelled background."
            )
        notes.add_each(f"Pictures without labels, {'skipped' if skip else 'taken as background'}", bare)
    return [one for one in annotations if one.boxes is not None or one.split not in skipped], objection


def with_the_other_pictures(labelled: Iterable[Annotation], folder: Folder, notes: Notes) -> list[Annotation]:
    """For formats with a label file for each picture: adds the pictures that have none."""
    found = {annotation.file: annotation for annotation in labelled}
    rest = (file for file in folder.pictures if file not in found)
    bare = (Annotation(file, stem_of(file), None, folder.split_of_folder(folder_of(file))) for file in rest)
    return without_previews([*found.values(), *bare], folder, notes)


def without_previews(annotations: list[Annotation], folder: Folder, notes: Notes) -> list[Annotation]:
    """A preview or a mask shows the objects of the picture that it is named after, and is no background."""
    labelled = {spelling(stem_of(one.file)): one for one in annotations if one.boxes is not None}
    homes = {folder_of(one.file) for one in annotations if one.boxes is not None}

    def size(file: str) -> object:
        return getattr(folder.once(header_or_problem, file), "size", None)

    def is_preview(one: Annotation) -> bool:
        stem = spelling(stem_of(one.file))
        if folder.version_1 or folder_of(one.file).endswith(MASK_FOLDERS):
            return folder_of(one.file).endswith(MASK_FOLDERS)
        original = labelled.get(DERIVED.sub("", stem))
        if not original or one.split not in (original.split, UNSPLIT) or size(one.file) != size(original.file):
            return False
        return bool(DERIVED.search(stem)) or folder_of(one.file) not in homes

    previews = {one.file: None for one in annotations if one.boxes is None and is_preview(one)}
    notes.add_each("Pictures named after a labelled one, left out as previews or masks", previews)
    return [one for one in annotations if one.file not in previews]


def in_listed_splits(
    annotations: list[Annotation], sources: list[Path], folder: Folder, notes: Notes
) -> list[Annotation]:
    """As train.txt and its fellows divide them, if the set has those. The lists are added to `sources`."""
    by_file = {annotation.file: annotation for annotation in sorted(annotations, key=lambda one: one.boxes is None)}
    lists, listed = listed_splits(list(by_file), folder, notes)
    sources += lists
    return [replace(by_file[file], split=split) for file, split in listed] if lists else annotations


def rival_groups(parts: Mapping[Path, Sequence[Annotation]]) -> Iterator[list[Path]]:
    """All files as one set. Or, where two label a picture of one split differently, a set without each of the two."""
    seen: dict[str, list[tuple[Path, Annotation]]] = defaultdict(list)
    for path, annotations in parts.items() if len(parts) > 1 else ():
        for one in annotations:
            for other_path, other in seen[key := identity(one.file)]:
                alike = sorted(box[:2] for box in one.boxes or ()) == sorted(box[:2] for box in other.boxes or ())
                if other_path != path and not alike and len({one.split, other.split} - {UNSPLIT}) < 2:
                    yield from ([own for own in parts if own != left_out] for left_out in (path, other_path))
                    return
            seen[key].append((path, one))
    if parts:
        yield list(parts)


def own_picture(label_file: Path, declared_name: str, folder: Folder) -> str:
    """The name inside a label file is often stale, so the file's own name comes first."""
    found = folder.matches(label_file.stem, label_file) or folder.matches(declared_name, label_file)
    found = [picture for picture in found if len(found) > 1 and Path(picture).name == declared_name] or found
    if len(found) > 1:
        raise UserError(
            f"{label_file} could belong to {some_of(map(folder.short, found))}. "
            "Give the pictures different names, or leave some out with --ignore FOLDER."
        )
    return found[0] if found else str(label_file.with_suffix(".jpg"))


def one_file_a_picture(
    format: str, found: Mapping[Path, Annotation], folder: Folder, notes: Notes
) -> Iterator[Reading]:
    owners: dict[str, Path] = {}
    for path, annotation in found.items():
        if (other := owners.setdefault(annotation.file, path)) != path:
            raise UserError(f"{other} and {path} both label {annotation.file}. Leave one out with --ignore.")
    if sources := list(found):
        annotations = in_listed_splits(with_the_other_pictures(found.values(), folder, notes), sources, folder, notes)
        yield box_reading(format, sources, annotations, folder, notes)
