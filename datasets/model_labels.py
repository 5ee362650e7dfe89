"""Writes a model's predictions as labels, for training on them or for correcting them in a labelling tool."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ..inference.description import Description, HeadDescription
from ..inference.overlaps import Boxes
from ..inference.pictures import size_of
from ..inference.results import Prediction
from ..messages import UserError, printable
from ..options import LabelsFormat
from .boxes import BoxLabels
from .dataset import examples_of, objects
from .saving import as_coco, as_table, relative_names
from .tables import as_cell

SUFFIXES: dict[LabelsFormat, str] = {"table": ".csv", "coco": ".json", "label-studio": ".json", "cvat": ".xml"}
# By kind of answer. The first that fits a suffix is its default.
FORMATS: dict[str, tuple[LabelsFormat, ...]] = {
    "detections": ("table", "coco", "label-studio", "cvat"),
    "classes": ("table", "label-studio", "cvat"),
    "attributes": ("table", "label-studio", "cvat"),
    "place": ("table",),
}
CORNERS = "xmin", "ymin", "xmax", "ymax"


class Mark(NamedTuple):
    label: str
    score: float
    box: tuple[float, ...] = ()


class Labelled(NamedTuple):
    name: str
    """The picture's path from the label file's folder."""
    size: tuple[int, int]
    marks: list[Mark]
    prediction: Prediction


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES.values():
        raise UserError(f"--save-labels takes a .csv, .json or .xml file, not {path}.")


def chosen_format(model: Description, path: Path, wanted: LabelsFormat | None) -> LabelsFormat:
    head, *others = model.heads.values()
    if others:
        raise UserError(f"--save-labels is for one head. Choose it with --heads: {', '.join(model.heads)}.")
    known = FORMATS.get(head.output, ())
    if fitting := [name for name in known if SUFFIXES[name] == path.suffix.lower() and wanted in (None, name)]:
        return fitting[0]
    forms = ", ".join(f"{name} ({SUFFIXES[name]})" for name in known) or "no form"
    raise UserError(f"--save-labels writes this model's {head.output} as: {forms}.")


def labels_file(
    predictions: Sequence[Prediction], head: HeadDescription, path: Path, format: LabelsFormat, made_by: str
) -> bytes:
    files = objects(str(Path(str(own.image)).absolute()) for own in predictions)
    rows = zip(relative_names(files, path.parent), files, predictions, strict=True)
    pictures = [Labelled(name, size_of(file), _marks(own), own) for name, file, own in rows]
    if format == "coco":
        return _coco(pictures, files, head, path.parent, made_by)
    writers: dict[str, Callable[..., bytes]] = {"table": _table, "cvat": _cvat, "label-studio": _label_studio}
    return writers[format](pictures, head, made_by)


def _marks(prediction: Prediction) -> list[Mark]:
    marks = [Mark(found.label, found.score or 0, found.box) for found in prediction.detections]
    marks += [Mark(best.label, best.score) for best in prediction.classes[:1]]
    return marks + [Mark(name, score) for name, score in prediction.attributes.items() if score >= 0.5]


def _table(pictures: list[Labelled], head: HeadDescription, made_by: str) -> bytes:
    def rows(picture: Labelled) -> list[list[Any]]:
        if place := picture.prediction.location:
            return [[place.lat, place.lon, ""]]
        if head.output == "attributes":
            shown = {mark.label for mark in picture.marks}
            return [[*(int(name in shown) for name in head.classes), ""]]
        return [[as_cell(mark.label), *mark.box, "", mark.score] for mark in picture.marks] or [[""] * len(columns)]

    own = {"place": ["lat", "lon", "split"], "attributes": [*map(as_cell, head.classes), "split"]}
    columns = own.get(head.output) or ["label", *CORNERS * head.has_boxes, "split", "score"]
    cells = ([picture.name, *row, made_by] for picture in pictures for row in rows(picture))
    return as_table([*columns, "origin"], cells)


def _coco(pictures: list[Labelled], files: np.ndarray, head: HeadDescription, folder: Path, made_by: str) -> bytes:
    ids, labels, scores = {name: number for number, name in enumerate(head.classes, start=1)}, [], []
    for number, (_, size, marks, _) in enumerate(pictures):
        scores.append(np.array([mark.score for mark in marks]))
        places = np.array([ids[mark.label] - 1 for mark in marks], int)
        boxes = Boxes(np.reshape([mark.box for mark in marks], (-1, 4)), scores[-1], places)
        labels.append(BoxLabels.found(number, size, boxes, boxes.where(slice(0)), ids.values()))
    return as_coco(examples_of(files, objects(labels)), ids, folder, scores=scores, description=made_by)


def _cvat(pictures: list[Labelled], head: HeadDescription, made_by: str) -> bytes:
    """CVAT for images 1.1, where `auto` is the source of a model's shapes."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    for tag, text in (("name", printable(made_by)), ("size", str(len(pictures))), ("mode", "annotation")):
        SubElement(task, tag).text = text
    labels = SubElement(task, "labels")
    for name in head.classes:
        SubElement(SubElement(labels, "label"), "name").text = printable(name)
    for number, (name, (width, height), marks, _) in enumerate(pictures):
        image = SubElement(root, "image", id=str(number), name=printable(name), width=str(width), height=str(height))
        for mark in marks:
            box = dict(zip(("xtl", "ytl", "xbr", "ybr", "occluded"), map(str, (*mark.box, 0)), strict=False))
            SubElement(image, *(("box", box) if mark.box else ("tag", {})), label=printable(mark.label), source="auto")
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)


def _label_studio(pictures: list[Labelled], head: HeadDescription, made_by: str) -> bytes:
    """Tasks with predictions, for the names in Label Studio's own templates."""

    def rectangle(mark: Mark, width: int, height: int) -> dict[str, Any]:
        left, top, right, bottom = (
            100 * side / whole for side, whole in zip(mark.box, (width, height) * 2, strict=True)
        )
        value = {"x": left, "y": top, "width": right - left, "height": bottom - top, "rectanglelabels": [mark.label]}
        size = {"original_width": width, "original_height": height}
        return {"from_name": "label", "type": "rectanglelabels", "value": value, "score": mark.score} | size

    tasks = []
    for name, size, marks, _ in pictures:
        choices = {"from_name": "choice", "type": "choices", "value": {"choices": [mark.label for mark in marks]}}
        results = [rectangle(mark, *size) for mark in marks] if head.has_boxes else [choices] * bool(marks)
        results = [own | {"id": f"region{number}", "to_name": "image"} for number, own in enumerate(results)]
        score = min((mark.score for mark in marks), default=0)
        address = "/data/local-files/?d=" + quote(name, errors="surrogateescape")
        prediction = {"model_version": made_by, "score": score, "result": results}
        tasks.append({"data": {"image": address}, "predictions": [prediction]})
    return json.dumps(tasks).encode()
