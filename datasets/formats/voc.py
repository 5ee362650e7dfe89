"""Pascal VOC: one XML file a picture."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ...messages import UserError
from ..boxes import Annotation, LabelledBox, turned
from ..dataset import Reading
from ..index import Folder
from ..names import class_name
from ..notes import Notes
from .annotations import one_file_a_picture, own_picture
from .xml_file import CORNERS, is_whole_set, number_at, read_xml


def read(folder: Folder) -> Iterator[Reading]:
    roots = ((path, read_xml(path)) for path in ([] if folder.file else folder.files(".xml")) if not is_whole_set(path))
    found = {path: _annotation(root, path, folder) for path, root in roots if root.tag == "annotation"}
    notes = Notes(folder.root)
    _count_pixels_from_zero(found, folder, notes)
    for reading in one_file_a_picture("Pascal VOC", found, folder, notes):
        reading.companions += [path for path in folder.files(".txt") if "ImageSets" in path.parts]
        yield reading


def _annotation(root: Element, path: Path, folder: Folder) -> Annotation:
    try:
        size = (_number(root, "size/width", path), _number(root, "size/height", path))
    except UserError:  # the picture's own size serves
        size = None
    picture = own_picture(path, root.findtext("filename", "").strip(), folder)
    boxes = [_box(element, path) for element in root.findall("object")]
    return Annotation(picture, path.stem, boxes, folder.split_of_folder(str(path.parent)), "pixels", size)


def _box(element: Element, path: Path) -> LabelledBox:
    name = class_name(element.findtext("name", ""))
    if not name:
        raise UserError(f"{path} has an <object> without a <name>.")
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "1.0", "true")
    corners = tuple(_number(element, f"bndbox/{side}", path) for side in CORNERS)
    if (angle := element.find("attributes/attribute[name='rotation']")) is not None:  # CVAT's
        corners = turned(corners, _number(angle, "value", path))
    return LabelledBox(name, corners, difficult=difficult)


def _number(element: Element, tag: str, path: Path) -> float:
    return number_at(element.findtext(tag), f"<{tag}>", path)


def _count_pixels_from_zero(found: dict[Path, Annotation], folder: Folder, notes: Notes) -> None:
    """VOC counts whole pixels from 1 and includes both ends. Fractions and zeros show that a tool does not."""
    values = {path: [value for box in one.boxes for value in box.corners] for path, one in found.items() if one.boxes}
    fractional = {path for path, own in values.items() if not all(map(float.is_integer, own))}
    zeros, ones = ({path for path, own in values.items() if edge in own} for edge in (0, 1))
    if (
        2 * len(fractional) > len(values)
        or len(zeros) >= max(1, len(ones))
        or (folder.version_1 and fractional | zeros)
    ):
        return
    odd = sorted(fractional | zeros)
    notes.add_each("Files with a 0 or a fraction in a set that counts from 1, taken as written", odd)
    for path in values.keys() - fractional - zeros:
        for index, box in enumerate(boxes := found[path].boxes or []):
            left, top, right, bottom = box.corners
            if left != right and top != bottom:  # a stray click stays a box without area
                near, far = (left > right, top > bottom), (left < right, top < bottom)
                boxes[index] = box._replace(corners=(left - far[0], top - far[1], right - near[0], bottom - near[1]))
