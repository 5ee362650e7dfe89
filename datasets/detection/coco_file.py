"""COCO's two JSON files: annotations and results."""

from pathlib import Path
from typing import TypeVar

import msgspec

from ...files import read_text
from ...messages import UserError

Id = int | str
Xywh = tuple[float, float, float, float]
Content = TypeVar("Content")


class CocoImage(msgspec.Struct, gc=False):
    id: Id
    file_name: str = ""
    width: float | None = None
    height: float | None = None


class CocoBox(msgspec.Struct, gc=False):
    image_id: Id
    category_id: int
    bbox: Xywh
    area: float | None = None
    iscrowd: bool | float | None = False


class CocoCategory(msgspec.Struct):
    id: int
    name: str | int
    supercategory: str | None = None


class CocoAnnotations(msgspec.Struct):
    images: list[CocoImage]
    categories: list[CocoCategory]
    annotations: list[CocoBox] | None = None
    """None in the official files that list test pictures."""


class CocoResult(msgspec.Struct, gc=False):
    image_id: Id
    category_id: int
    bbox: Xywh
    score: float


class _Outline(msgspec.Struct):
    images: msgspec.Raw = msgspec.Raw()
    categories: msgspec.Raw = msgspec.Raw()


def holds_annotations(path: Path) -> bool:
    """False for other JSON. A file that is not JSON at all is an error: it may be a split's cut-off labels."""
    text = read_text(path)
    if text.lstrip().startswith("["):
        return False
    outline = _decode(text, path, _Outline, "JSON file")
    return bool(outline.images and outline.categories)


def read_annotations(path: Path) -> CocoAnnotations:
    return _decode(read_text(path), path, CocoAnnotations, "COCO annotation file")


def read_results(path: Path) -> list[CocoResult]:
    return _decode(read_text(path), path, list[CocoResult], "COCO results file")


def _decode(text: str, path: Path, kind: type[Content], description: str) -> Content:
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is not a valid {description}: {error}") from None
