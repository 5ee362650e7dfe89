"""COCO: the official layout, and as Roboflow, CVAT and Label Studio write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...inference.pictures import Header
from ...messages import UserError
from ..boxes import Annotation, Corners, LabelledBox, turned
from ..dataset import Reading
from ..index import Folder
from ..names import class_name
from ..notes import Notes
from ..split_names import UNUSED, split_of_value
from ..tables import number_in
from .annotations import box_reading, header_or_problem, rival_groups
from .coco_file import CocoAnnotations, CocoBox, CocoCategory, read_annotations
from .json_file import keys_of
from .label_studio import local_name

# The official download holds these beside the instances files, for the same pictures.
OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_")


class _File(NamedTuple):
    annotations: list[Annotation]
    ids: dict[str, int]
    categories: list[CocoCategory]
    orphans: list[str]


def read(folder: Folder) -> Iterator[Reading]:
    files, without_boxes = {}, []
    for path in folder.candidates(".json"):
        if not folder.file and path.name.lower().startswith(OTHER_TASKS):
            without_boxes.append(path)
        elif content := _content(path, folder):
            if content.annotations == [] or any(box.bbox for box in content.annotations or ()):
                files[path] = _file(content, path, folder)
            else:
                without_boxes.append(path)
    for group in rival_groups({path: file.annotations for path, file in files.items()}):
        notes = Notes(folder.root)
        notes.add_each("COCO files of tags, captions or the like, passed over", without_boxes)
        orphans = (orphan for path in group for orphan in files[path].orphans)
        notes.add_each("Entries without a box or a listed picture, dropped", orphans)
        annotations = [annotation for path in group for annotation in files[path].annotations]
        ordered = sorted(group, key=lambda path: folder.split_of_file(path) != "train")
        yield box_reading("COCO", group, annotations, folder, notes, _class_ids([files[path] for path in ordered]))


def _content(path: Path, folder: Folder) -> CocoAnnotations | None:
    """None for other JSON. Asking for the keys first would parse a huge file twice."""
    try:
        return read_annotations(path)
    except UserError:
        if {"images", "categories"} <= folder.once(keys_of, path):
            raise
        return None


def _class_ids(files: list[_File]) -> dict[str, int]:
    """Less Roboflow's parent entry, which has no boxes."""
    labelled = {box.name for file in files for annotation in file.annotations for box in annotation.boxes or ()}
    parents = {one.supercategory for file in files for one in file.categories if one.supercategory != one.name}
    class_ids: dict[str, int] = {}
    for file in files:
        for name, class_id in sorted(file.ids.items(), key=lambda item: item[1]):
            if name in labelled or name not in parents:
                class_ids.setdefault(name, class_id)
    return class_ids


def _file(content: CocoAnnotations, path: Path, folder: Folder) -> _File:
    names = {category.id: class_name(category.name) for category in content.categories}
    boxes: dict[str, list[LabelledBox]] = {str(image.id): [] for image in content.images}
    if len(boxes) < len(content.images) or len(names) < len(content.categories):
        raise UserError(f"{path} gives two pictures, or two categories, the same id. Ids must be unique in a file.")
    orphans = []
    for box in content.annotations or ():
        if box.category_id not in names:
            raise UserError(f"{path} has a box of category {box.category_id}, which its categories do not list.")
        if box.bbox and (own := boxes.get(str(box.image_id))) is not None:
            own.append(_box(box, box.bbox, names[box.category_id]))
        else:
            orphans.append(f"{path} picture {box.image_id}")
    # The parent entry may share a real class's name; the id that is in use wins.
    used = {box.category_id for box in content.annotations or ()}
    ids = {names[number]: number for number in sorted(names, key=used.__contains__)}
    from_label_studio = isinstance(content.info, dict) and content.info.get("contributor") == "Label Studio"
    split, written = folder.split_of_file(path), [image.file_name for image in content.images]
    written = [local_name(name, path, folder) for name in written] if from_label_studio else written
    annotations = []
    for image, file in zip(content.images, folder.locate(written, path, [split] * len(written))[0], strict=True):
        size = (image.width, image.height) if image.width and image.height else None
        own_split = isinstance(image.split, str) and (UNUSED if image.split == UNUSED else split_of_value(image.split))
        annotations.append(Annotation(file, image.id, boxes[str(image.id)], own_split or split, "scaled", size, ids))
    if from_label_studio and not folder.version_1:
        _honour_label_studio(annotations, folder)
    return _File(annotations, ids, content.categories, orphans)


def _box(box: CocoBox, xywh: tuple[float, ...], name: str) -> LabelledBox:
    left, top, width, height = xywh
    corners: Corners = (left, top, left + width, top + height)
    if not isinstance(more := box.attributes, dict):
        return LabelledBox(name, corners, bool(box.iscrowd), False, box.area)
    # CVAT writes a box before its turn, and calls every mask a crowd.
    is_mask = "occluded" in more and bytes(box.segmentation).lstrip().startswith(b"{")
    corners = turned(corners, number_in(str(more.get("rotation", 0))))
    return LabelledBox(name, corners, bool(box.iscrowd) and not is_mask, more.get("difficult") is True, box.area)


def _honour_label_studio(annotations: list[Annotation], folder: Folder) -> None:
    """It also lists what is not labelled yet, and gives upright boxes beside the size of the unturned photo."""
    for annotation in annotations:
        annotation.boxes, header = annotation.boxes or None, folder.once(header_or_problem, annotation.file)
        if (size := annotation.declared_size) and isinstance(header, Header):
            annotation.declared_size = size[::-1] if (size[0] > size[1]) != (header.size[0] > header.size[1]) else size
