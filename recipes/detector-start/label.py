"""Copies everyday photos into one folder, and writes their boxes to photos.json: true ones, DETR's and OWL's."""

import argparse
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import mobilenets
from mobilenets.api.predictor import Predictor
from mobilenets.datasets.labels.boxes import BOXES
from mobilenets.datasets.reading import read_labels
from mobilenets.files import walk
from mobilenets.inference.overlaps import overlaps
from mobilenets.inference.pictures import is_picture, size_of
from mobilenets.options import DataOptions

NAMES = Path(__file__).with_name("names.txt")
DETR_SURE, OWL_SURE, OWL_DOUBTFUL = 0.85, 0.12, 0.06
# Most photos are only 160 px high.
DETR_SIZE, OWL_SIZE = 320, 512
SAME_OBJECT = 0.6
# A doubtful box hides its area from the loss, and a large one would leave little background.
MOST_DOUBTFUL_AREA = 0.1
COCO_NAMES = {
    "stop sign": "traffic sign",
    "parking meter": "pole",
    "sports ball": "ball",
    "snowboard": "surfboard",
    "baseball glove": "glove",
    "hot dog": "sausage",
    "dining table": "table",
    "tv": "television",
    "mouse": "computer mouse",
    "remote": "remote control",
    "cell phone": "phone",
    "toaster": "oven",
    "hair drier": "fan",
}


class Box(NamedTuple):
    name: str
    corners: np.ndarray
    """As shares of the photo's sides."""
    ignored: bool


def box_of(name: str, corners: np.ndarray, ignored: bool) -> Box:
    return Box(COCO_NAMES.get(name, name), corners, bool(ignored))


def pictures_in(folders: list[Path]) -> list[Path]:
    return [file for folder in folders for file in walk(folder) if is_picture(file)]


def true_boxes(data: Path) -> Iterator[tuple[Path, list[Box]]]:
    dataset = read_labels(data, BOXES, DataOptions())
    for file, own in dataset.splits["train"]:
        names = (dataset.classes[label] for label in own.labels)
        yield Path(file), list(map(box_of, names, own.boxes / (own.size * 2), ~own.counted))


def found_boxes(files: list[Path], teacher: Predictor, sure: float) -> Iterator[tuple[Path, list[Box]]]:
    """The surest first. Those below `sure` are ignored."""
    for file, prediction in zip(files, teacher.stream(files), strict=True):
        size, found = size_of(file), prediction.detections
        yield file, [box_of(one.label, np.divide(one.box, size * 2), (one.score or 0) < sure) for one in found]


def merged(first: list[Box], others: list[Box], rename: bool) -> list[Box]:
    """An object keeps its first box. With `rename` it takes the others' name, for DETR calls a fish a bird."""
    boxes, renamed = list(first), set()
    for box in others:
        same = np.flatnonzero(overlaps(box.corners, np.reshape([own.corners for own in boxes], (-1, 4))) > SAME_OBJECT)
        if not len(same):
            if not box.ignored or (box.corners[2:] - box.corners[:2]).prod() <= MOST_DOUBTFUL_AREA:
                boxes.append(box)
        elif rename and not box.ignored and (place := same[0]) < len(first) and place not in renamed:
            renamed.add(place)
            if first[place].name != "person":  # OWL would name the clothes
                boxes[place] = first[place]._replace(name=box.name)
    return boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--coco", type=Path, nargs="+", required=True, help="sets with COCO's classes")
    parser.add_argument("--dogs", type=Path, nargs="+", required=True, help="pictures that are cut to one dog")
    parser.add_argument("--photos", type=Path, nargs="+", required=True, help="pictures without boxes")
    options = parser.parse_args()
    true = {file: boxes for data in options.coco for file, boxes in true_boxes(data)}
    detr = mobilenets.load("facebook/detr-resnet-50", threshold=DETR_SURE, teacher_size=DETR_SIZE)
    photos = true | dict(found_boxes(pictures_in(options.photos), detr, DETR_SURE))
    owl = mobilenets.load("owl", classes=[str(NAMES)], threshold=OWL_DOUBTFUL, teacher_size=OWL_SIZE)
    for file, boxes in found_boxes(list(photos), owl, OWL_SURE):
        photos[file] = merged(photos[file], boxes, rename=file not in true)
    # Where the teachers found nothing, they often missed something.
    photos = {file: boxes for file, boxes in photos.items() if not all(box.ignored for box in boxes)}
    photos |= {file: [Box("dog", np.array([0, 0, 1, 1]), False)] for file in pictures_in(options.dogs)}
    (options.folder / "photos").mkdir(parents=True, exist_ok=True)
    copies = {}
    for number, (file, boxes) in enumerate(photos.items()):
        shutil.copyfile(file, options.folder / (copy := f"photos/{number}{file.suffix}"))
        copies[copy] = [(name, np.round(corners, 4).tolist(), ignored) for name, corners, ignored in boxes]
    (options.folder / "photos.json").write_text(json.dumps(copies))


if __name__ == "__main__":
    main()
