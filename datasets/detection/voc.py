"""Reads Pascal VOC: one XML file a picture."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from ...files import read_text
from ...messages import UserError, some_of
from ..names import class_name
from ..notes import Notes
from ..splits import SPLIT_WORDS
from ..xml_labels import CORNERS, read_xml
from .folder import Folder
from .records import AnnotatedSet, Annotation, LabelledBox

MASK_FOLDERS = {"SegmentationClass", "SegmentationObject"}


def read_voc(folder: Folder, notes: Notes) -> AnnotatedSet | None:
    """None if the folder's XML files are not VOC's."""
    found: dict[Path, Annotation] = {}
    for path in folder.with_suffix(".xml"):
        root = read_xml(path)
        if root.tag != "annotation":
            continue
        annotation = _annotation(root, path, folder)
        if annotation.path in found:
            raise UserError(f"{path} labels {annotation.path}, and so does another XML file. Remove one of them.")
        found[annotation.path] = annotation
    if not found:
        return None
    _count_pixels_from_zero(list(found.values()))
    for path in folder.pictures:
        if path not in found and path.parent.name not in MASK_FOLDERS:
            found[path] = Annotation(path, path.stem, None)
    names = sorted({box.name for annotation in found.values() for box in annotation.boxes or ()})
    splits = _listed_splits(folder, found, notes) or _folder_splits(folder, found)
    return AnnotatedSet("Pascal VOC", splits, {name: index for index, name in enumerate(names, start=1)})


def _annotation(root: Element, path: Path, folder: Folder) -> Annotation:
    # <filename> is often stale, so the XML file's own name comes first.
    declared_name = root.findtext("filename", "").strip()
    found = folder.closest_pictures(path.stem, path) or folder.closest_pictures(declared_name, path)
    if len(found) > 1:
        found = [picture for picture in found if picture.name == declared_name] or found
    if len(found) > 1:
        raise UserError(f"{path} could belong to {some_of(found)}. Give the pictures different names.")
    try:
        size = (_number(root, "size/width", path), _number(root, "size/height", path))
    except UserError:  # the picture's own size serves
        size = None
    boxes = [_box(element, path) for element in root.findall("object")]
    return Annotation(found[0] if found else path.with_suffix(".jpg"), path.stem, boxes, size)


def _box(element: Element, path: Path) -> LabelledBox:
    name = class_name(element.findtext("name", ""))
    if not name:
        raise UserError(f"{path} has an <object> without a <name>.")
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "1.0", "true")
    return LabelledBox(name, tuple(_number(element, f"bndbox/{side}", path) for side in CORNERS), difficult=difficult)


def _number(element: Element, tag: str, path: Path) -> float:
    text = element.findtext(tag, "")
    try:
        return float(text)
    except ValueError:
        raise UserError(f"{path} has {text!r} for <{tag}>, where a number such as 12 or 12.5 belongs.") from None


def _count_pixels_from_zero(annotations: list[Annotation]) -> None:
    """VOC counts whole pixels from 1 and includes both ends. A 0 or a fraction anywhere shows that a set does not."""
    values = (value for annotation in annotations for box in annotation.boxes or () for value in box.corners)
    if any(value == 0 or not value.is_integer() for value in values):
        return
    for annotation in annotations:
        for index, box in enumerate(boxes := annotation.boxes or []):
            left, top, right, bottom = box.corners
            if left != right and top != bottom:  # a stray click stays a box without area
                near, far = (left > right, top > bottom), (left < right, top < bottom)
                boxes[index] = box._replace(corners=(left - far[0], top - far[1], right - near[0], bottom - near[1]))


def _listed_splits(folder: Folder, found: dict[Path, Annotation], notes: Notes) -> dict[str, list[Annotation]]:
    lists = [path for path in folder.with_suffix(".txt") if path.stem.lower() in SPLIT_WORDS]
    lists = [path for path in lists if path.parent.name.lower() == "main"] or lists
    splits: dict[str, dict[Path, Annotation]] = defaultdict(dict)
    for path in lists:
        siblings = {SPLIT_WORDS[other.stem.lower()] for other in lists if other != path and other.parent == path.parent}
        if path.stem.lower() == "trainval" and siblings >= {"train", "val"}:
            continue
        for line in filter(None, map(str.strip, read_text(path).splitlines())):
            pictures = folder.closest_pictures(line, path) or folder.closest_pictures(line.split()[0], path)
            if known := [picture for picture in pictures if picture in found]:
                picture = max(known, key=lambda picture: found[picture].boxes is not None)
                splits[SPLIT_WORDS[path.stem.lower()]][picture] = found[picture]
            else:
                notes.add("Listed pictures that are missing", f"{line} in {folder.short(path)}")
    listed = {path for split in splits.values() for path in split}
    for path in sorted(found.keys() - listed) if splits else ():
        notes.add("Pictures in no split's list, left out", folder.short(path))
    return {name: list(split.values()) for name, split in splits.items()}


def _folder_splits(folder: Folder, found: dict[Path, Annotation]) -> dict[str, list[Annotation]]:
    splits = defaultdict(list)
    for path, annotation in found.items():
        splits[folder.split_of(path)].append(annotation)
    return dict(splits)
