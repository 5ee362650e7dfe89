"""Reads COCO, in the official layout and in Roboflow's."""

from collections import defaultdict
from pathlib import Path

from ...messages import UserError, some_of
from ..names import class_name
from ..notes import Notes
from .coco_file import CocoAnnotations, holds_annotations, read_annotations
from .folder import Folder
from .records import AnnotatedSet, Annotation, LabelledBox

# The official download holds these beside the instances files, for the same pictures.
OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_")


def find_coco_files(folder: Folder) -> list[Path]:
    candidates = (path for path in folder.with_suffix(".json") if not path.name.lower().startswith(OTHER_TASKS))
    return [path for path in candidates if holds_annotations(path)]


def read_coco(folder: Folder, files: list[Path], notes: Notes) -> AnnotatedSet:
    splits: dict[str, list[Annotation]] = defaultdict(list)
    split_ids: dict[str, dict[str, int]] = defaultdict(dict)
    parents: set[str | None] = set()
    for path in files:
        content = read_annotations(path)
        if content.annotations is None:
            notes.add("Files without annotations, passed over", folder.short(path))
            continue
        split = folder.split_of(path, by_file_name=True)
        splits[split] += _annotations(content, path, folder, notes)
        used = {box.category_id for box in content.annotations}
        # Roboflow's parent entry may share a real class's name; the id that is in use wins.
        for category in sorted(content.categories, key=lambda category: category.id in used):
            split_ids[split][class_name(category.name)] = category.id
        parents |= {
            category.supercategory for category in content.categories if category.supercategory != category.name
        }
    listed = {annotation.path for annotations in splits.values() for annotation in annotations}
    for path in folder.pictures:
        if path not in listed:
            notes.add("Pictures that no annotation file lists, left out", folder.short(path))
    labelled = {box.name for annotations in splits.values() for entry in annotations for box in entry.boxes or ()}
    class_ids: dict[str, int] = {}
    for split in sorted(split_ids, key=lambda split: split != "train"):
        for name, class_id in sorted(split_ids[split].items(), key=lambda item: item[1]):
            if name in labelled or name not in parents:
                class_ids.setdefault(name, class_id)
    return AnnotatedSet("COCO", dict(splits), class_ids, dict(split_ids))


def _annotations(content: CocoAnnotations, path: Path, folder: Folder, notes: Notes) -> list[Annotation]:
    names = {category.id: class_name(category.name) for category in content.categories}
    boxes: dict[str, list[LabelledBox]] = {str(image.id): [] for image in content.images}
    if len(boxes) < len(content.images) or len(names) < len(content.categories):
        raise UserError(f"{path} gives two pictures, or two categories, the same id. Ids must be unique in a file.")
    for box in content.annotations or ():
        if box.category_id not in names:
            raise UserError(f"{path} has a box of category {box.category_id}, which its categories do not list.")
        if str(box.image_id) not in boxes:
            notes.add("Boxes of a picture that is not listed, dropped", f"{folder.short(path)} id {box.image_id}")
            continue
        left, top, width, height = box.bbox
        corners = (left, top, left + width, top + height)
        boxes[str(box.image_id)].append(LabelledBox(names[box.category_id], corners, bool(box.iscrowd), area=box.area))
    annotations = []
    for image in content.images:
        found = folder.closest_pictures(image.file_name, path)
        if len(found) > 1:
            raise UserError(f"{path} names {image.file_name}, which could be {some_of(found)}. Add its folder.")
        size = (image.width, image.height) if image.width and image.height else None
        picture = found[0] if found else folder.root / Path(image.file_name).name
        annotations.append(Annotation(picture, image.id, boxes[str(image.id)], size))
    return annotations
