"""CVAT's own XML, for pictures and for a video's frames: shapes as boxes, and tags as classes."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ...messages import UserError
from ..boxes import Annotation, Corners, LabelledBox, enclosing, turned
from ..dataset import Reading
from ..index import Folder
from ..names import class_name
from ..notes import Notes
from ..split_names import split_of_value
from .annotations import box_reading, rival_groups
from .tags import tag_reading
from .xml_file import is_whole_set, number_at, read_xml

SHAPES, WITHOUT_AREA = ("box", "polygon", "ellipse", "mask"), ("polyline", "points", "cuboid", "skeleton")


def read_boxes(folder: Folder) -> Iterator[Reading]:
    roots = {path: root for path, root in _roots(folder) if any(root.findall(f"*/{shape}") for shape in SHAPES)}
    parts = {path: _annotations(root, path, folder) for path, root in roots.items()}
    for group in rival_groups(parts):
        notes = Notes(folder.root)
        others = (shape.tag for path in group for shape in roots[path].iterfind("*/*") if shape.tag in WITHOUT_AREA)
        notes.add_each("Shapes that are no boxes or outlines, passed over", others)
        yield box_reading("CVAT", group, [one for path in group for one in parts[path]], folder, notes)


def read_tags(folder: Folder) -> Iterator[Reading]:
    tagged = {
        path: [
            (one.file, one.split, [tag.get("label", "") for tag in image.iterfind("tag")])
            for one, image in zip(_annotations(root, path, folder), root.iterfind("image"), strict=False)
        ]
        for path, root in _roots(folder)
        if root.find("image/tag") is not None
    }
    return tag_reading("CVAT", tagged, folder)


def _roots(folder: Folder) -> Iterator[tuple[Path, Element]]:
    return ((path, folder.once(read_xml, path)) for path in folder.candidates(".xml") if is_whole_set(path))


def _annotations(root: Element, path: Path, folder: Folder) -> list[Annotation]:
    split, annotations = folder.split_of_file(path), []
    for image in root.iterfind("image"):
        boxes = [_box(shape, shape.get("label", ""), path) for shape in image if shape.tag in SHAPES]
        width, height = (number_at(image.get(side, "0"), side, path) for side in ("width", "height"))
        own_split, id = split_of_value(image.get("subset", "")) or split, image.get("id", "")
        size = (width, height) if width and height else None
        own_id = int(id) if id.isdecimal() else id
        annotations.append(Annotation(image.get("name", ""), own_id, boxes, own_split, "scaled", size))
    frames: dict[int, list[LabelledBox]] = defaultdict(list)
    for track in root.iterfind("track"):
        for shape in track:
            if shape.tag in SHAPES and shape.get("outside") != "1":
                frame = int(number_at(shape.get("frame"), "frame", path))
                frames[frame].append(_box(shape, track.get("label", ""), path))
    annotations += [Annotation(f"frame_{frame:06}", frame, boxes, split) for frame, boxes in sorted(frames.items())]
    files, _ = folder.locate([one.file for one in annotations], path, [one.split for one in annotations])
    for annotation, file in zip(annotations, files, strict=True):
        annotation.file = file
    return annotations


def _box(shape: Element, label: str, path: Path) -> LabelledBox:
    if not class_name(label):
        raise UserError(f"{path} has a <{shape.tag}> without a label.")
    return LabelledBox(class_name(label), _corners(shape, path))


def _corners(shape: Element, path: Path) -> Corners:
    def numbers(*names: str) -> Corners:
        return tuple(number_at(shape.get(name), f"{name} of a <{shape.tag}>", path) for name in names)

    degrees = number_at(shape.get("rotation", "0"), "rotation", path)
    if shape.tag == "box":
        return turned(numbers("xtl", "ytl", "xbr", "ybr"), degrees)
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return left, top, left + width, top + height
    if shape.tag == "ellipse":
        (x, y, across, down), angle = numbers("cx", "cy", "rx", "ry"), math.radians(degrees)
        cos, sin = math.cos(angle), math.sin(angle)
        across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
        return x - across, y - down, x + across, y + down
    values = [number_at(value, "a polygon's point", path) for value in re.split("[,;]", shape.get("points", ""))]
    return enclosing(values) if len(values) > 1 else (0, 0, 0, 0)
