"""Reads Stanford Dogs as it is distributed."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...inference.pictures import PictureError, size_of
from ...messages import UserError
from ..xml_labels import CORNERS, read_xml
from .classes import by_name
from .records import Found
from .source import DataSource

LISTS = {"train": "train_list.mat", "test": "test_list.mat"}


def read_dogs(source: DataSource) -> Found | None:
    lists = {split: source.named(name) for split, name in LISTS.items()} if source.path.is_dir() else {}
    listed = [(split, name) for split, path in lists.items() if path for name in _names_in(path)]
    if not listed:
        return None
    pictures = _folder(source.root, "images")
    files = [str(pictures / name) for _, name in listed]
    breeds = [Path(name).parent.name for _, name in listed]
    return by_name(source, "Stanford Dogs", files, breeds, np.array([split for split, _ in listed], object))


def cropped_to_boxes(found: Found, source: DataSource) -> Found:
    """Each picture's first box, as is usual for this set."""
    annotations, boxes = _folder(source.root, "annotation"), np.tile([0.0, 0, 1, 1], (len(found.examples), 1))
    for box, file in zip(boxes, map(Path, found.examples.files), strict=True):
        path = annotations / file.parent.name / file.stem
        path = path if path.exists() else path.with_name(f"{path.name}.xml")
        try:
            corners = np.array([float(read_xml(path).findtext(f"object/bndbox/{side}", "")) for side in CORNERS])
            corners = np.sort(corners.reshape(2, 2), axis=0).ravel() + np.array([0, 0, 1, 1])  # both ends count
            box[:] = (corners / np.tile(size_of(file), 2)).clip(0, 1)
        except (FileNotFoundError, ValueError, PictureError):
            source.notes.add("Pictures without a box, used whole", source.short(file))
    return replace(found, examples=replace(found.examples, boxes=np.nan_to_num(boxes)))


def _names_in(path: Path) -> list[str]:
    from scipy.io import loadmat

    try:
        return [str(cell[0]) for cell in loadmat(path, variable_names=["file_list"])["file_list"].ravel()]
    except Exception as error:  # the reader has no error type of its own
        raise UserError(f"{path} is damaged, or has no file_list. Download Stanford Dogs' lists again.") from error


def _folder(root: Path, name: str) -> Path:
    """Some archives wrap the folder in another of the same name."""
    folder = root
    while inner := next(
        (path for path in folder.iterdir() if path.is_dir() and path.name.lower().rstrip("s") == name.rstrip("s")), None
    ):
        folder = inner
    if folder == root:
        raise UserError(f"{root} has no {name.title()}/ folder. Unpack Stanford Dogs' {name}.tar there.")
    return folder
