"""COCO's two JSON files: annotations and results."""

from pathlib import Path
from typing import Any

import msgspec

from ...messages import UserError
from ..boxes import enclosing
from .json_file import read_json

Id = int | str
Xywh = tuple[float, float, float, float]


class CocoImage(msgspec.Struct, gc=False):
    id: Id
    file_name: str = ""
    width: float | None = None
    height: float | None = None
    split: object = None
    """As `--save-labels` writes it."""


class CocoBox(msgspec.Struct, gc=False):
    image_id: Id
    category_id: int
    bbox: tuple[float, ...] | None = None
    """Empty for a tag of the whole picture."""
    area: float | None = None
    iscrowd: bool | float | None = False
    segmentation: msgspec.Raw = msgspec.Raw()
    attributes: object = None
    """CVAT's."""


class CocoCategory(msgspec.Struct):
    id: int
    name: str | int
    supercategory: str | None = None


class CocoAnnotations(msgspec.Struct):
    images: list[CocoImage]
    categories: list[CocoCategory]
    annotations: list[CocoBox] | None = None
    """None in the official files that list test pictures."""
    info: object = None


class CocoResult(msgspec.Struct, gc=False):
    image_id: Id
    category_id: int
    bbox: Xywh
    score: float


def read_annotations(path: Path) -> CocoAnnotations:
    """An object that has only an outline or a mask gets the box around it."""
    content = read_json(path, CocoAnnotations, "COCO annotation file")
    for number, box in enumerate(content.annotations or ()):
        try:
            if box.bbox and len(box.bbox) != 4:
                raise ValueError(f"has {len(box.bbox)} numbers")
            if not (box.bbox and any(box.bbox)) and box.segmentation:
                box.bbox = _around(msgspec.json.decode(box.segmentation)) or box.bbox
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            place = f"annotations[{number}].bbox or its outline"
            raise UserError(f"{path} is not a valid COCO file: {place} {error}") from None
    return content


def read_results(path: Path) -> list[CocoResult]:
    return read_json(path, list[CocoResult], "COCO results file")


def _around(outline: Any) -> tuple[float, ...] | None:
    if isinstance(outline, dict):
        from hotcoco import mask

        coded = outline if isinstance(outline["counts"], str) else mask.frPyObjects(outline, *outline["size"])
        return tuple(mask.to_bbox(coded).tolist())
    points = [float(value) for part in outline or () for value in (part if isinstance(part, list) else [part])]
    if not points:
        return None
    left, top, right, bottom = enclosing(points)
    return left, top, right - left, bottom - top
