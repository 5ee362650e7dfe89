"""YOLO and Darknet: a text file a picture, with a class number and a box in shares on each row."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from ...files import read_text
from ...messages import UserError
from ..boxes import Annotation, LabelledBox, enclosing
from ..dataset import Reading
from ..index import Folder, identity, stem_of
from ..notes import Notes
from ..tables import number_in
from . import kitti
from .annotations import box_reading, in_listed_splits, without_previews
from .text_rows import first_rows, rows_of
from .yolo_settings import Names, Settings, declared_splits, find_settings, name_files, names_for

# A box may stick out of its picture, but shares this large are pixels.
LARGEST_SHARE = 2


def read(folder: Folder) -> Iterator[Reading]:
    described = find_settings(folder)
    if not described and not folder.file:
        rows = [row for own in folder.once(first_rows, folder).values() for row in own]
        numbered = any(len(row) > 4 and math.isfinite(number_in(row[0])) for row in rows)
        is_yolo = numbered or (rows and name_files(folder) and not any(map(kitti.is_row, rows)))
        described = [Settings()] if is_yolo else []
    return filter(None, (_read(settings, folder) for settings in described))


def _read(settings: Settings, folder: Folder) -> Reading | None:
    notes, known = Notes(folder.root), {identity(path): path for path in folder.files(".txt")}
    listed = declared_splits(settings, folder, notes)
    pictures = listed or list(zip(folder.pictures, folder.splits_of(folder.pictures), strict=True))
    label_files = {file: own for file, _ in pictures if (own := _label_file(file, known, folder))}
    if not label_files:
        return None
    homes = dict.fromkeys(own.parent for own in label_files.values())
    names = {home: names_for(home, settings, folder) for home in homes}
    boxes = {file: _boxes(own, names[own.parent], settings.keypoints) for file, own in label_files.items()}
    annotations = [Annotation(file, stem_of(file), boxes.get(file), split, "shares") for file, split in pictures]
    class_ids: dict[str, int] = {}
    for own_names in filter(None, names.values()):
        for number, name in own_names.items():
            class_ids.setdefault(name, max(class_ids.values()) + 1 if number in class_ids.values() else number)
    if not class_ids:
        notes.add("No data.yaml or classes.txt names the classes, so they are called by their numbers", folder.root)
        class_ids = {str(n): n for n in sorted({int(box.name) for one in annotations for box in one.boxes or ()})}
    sources = list(dict.fromkeys([*settings.sources, *label_files.values()]))
    annotations = without_previews(annotations, folder, notes)
    if not listed and not folder.version_1:
        annotations = in_listed_splits(annotations, sources, folder, notes)
    reading = box_reading("YOLO", sources, annotations, folder, notes, class_ids)
    reading.companions += [*name_files(folder), *filter(None, [folder.named("notes.json")])]  # Label Studio's
    return reading


def _label_file(picture: str, known: dict[str, Path], folder: Folder) -> Path | None:
    """In the `labels` folder that mirrors the picture's own, else beside the picture."""
    *parts, name = picture.split(os.sep)  # noqa: PTH206 - Path is slow
    places = [at for at, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]
    mirrored = [[*parts[:at], "labels", *parts[at + 1 :]] for at in places]
    for home in [*reversed(mirrored), parts, [*parts, "labels"]]:
        path = os.sep.join([*home, f"{stem_of(name)}.txt"])  # noqa: PTH118
        outside = not path.startswith(f"{folder.root}{os.sep}") and Path(path).is_file()
        if found := Path(path) if outside else known.get(identity(path)):
            return found
    return None


def _boxes(path: Path, names: Names | None, keypoints: bool) -> list[LabelledBox]:
    """Without `names`, a class is called by its number."""
    boxes = []
    for line, fields in rows_of(read_text(path)):
        # A confidence, a track's id or both may follow the box.
        is_box = keypoints or len(fields) == 6 or (len(fields) == 7 and fields[6].isdigit() and fields[6] != "0")
        try:
            boxes.append(_box([float(field) for field in fields[: 5 if is_box else None]], names))
        except ValueError as error:
            raise UserError(
                f"{path}, line {line}: {error}. A row is a class number, then centre x, centre y, width and height "
                "from 0 to 1, or a polygon's points."
            ) from None
    return boxes


def _box(row: list[float], names: Names | None) -> LabelledBox:
    index, *values = row
    if not index.is_integer() or index < 0 or (names is not None and index not in names):
        raise ValueError(f"class {index:g} is not in the list of classes")
    if any(abs(value) > LARGEST_SHARE for value in values):
        raise ValueError("the coordinates look like pixels")
    if len(values) == 4:
        x, y, width, height = values
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif len(values) < 6 or len(values) % 2:
        raise ValueError(f"it has {len(row)} numbers")
    name = str(int(index)) if names is None else names[int(index)]
    return LabelledBox(name, enclosing(values) if len(row) > 5 else (*values,))
