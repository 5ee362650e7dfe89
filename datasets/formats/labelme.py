"""LabelMe: one JSON file a picture."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..boxes import ANY_CLASS, Annotation, LabelledBox, enclosing
from ..dataset import Reading
from ..index import Folder
from ..names import class_name
from ..notes import Notes
from .annotations import one_file_a_picture, own_picture
from .json_file import keys_of, read_json

WITHOUT_AREA = ("point", "points", "line", "linestrip")


class _Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def read(folder: Folder) -> Iterator[Reading]:
    notes, paths = Notes(folder.root), [] if folder.file else folder.files(".json")
    paths = [path for path in paths if {"shapes", "imagePath"} <= folder.once(keys_of, path)]
    return one_file_a_picture("LabelMe", {path: _annotation(path, folder, notes) for path in paths}, folder, notes)


def _annotation(path: Path, folder: Folder, notes: Notes) -> Annotation:
    content = read_json(path, _File, "LabelMe file")
    outlines: dict[tuple[str, object], list[float]] = defaultdict(list)
    for number, shape in enumerate(content.shapes):
        name, points = class_name(shape.label), shape.points
        if shape.shape_type in WITHOUT_AREA or len(points) < 2 or name in ("", "_background_"):
            notes.add("Points, lines and background shapes, passed over", path)
            continue
        if shape.shape_type == "circle":  # its centre, and a point on its edge
            radius = math.dist(*points[:2])
            points = [(points[0][0] + reach, points[0][1] + reach) for reach in (-radius, radius)]
        # The outlines of one class and group are parts of one object.
        grouped = shape.group_id is not None and shape.shape_type != "rectangle"
        outlines[name, (shape.group_id,) if grouped else number] += [value for point in points for value in point]
    boxes = [
        LabelledBox(ANY_CLASS if name == "__ignore__" else name, enclosing(own)) for (name, _), own in outlines.items()
    ]
    size = (content.image_width, content.image_height) if content.image_width and content.image_height else None
    picture, split = own_picture(path, content.image_path or "", folder), folder.split_of_folder(str(path.parent))
    return Annotation(picture, path.stem, boxes, split, "scaled", size)
