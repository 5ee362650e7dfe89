"""Stanford Dogs as it is distributed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...inference.pictures import PictureError, size_of
from ...messages import UserError
from ..dataset import Reading, examples_of, objects
from ..index import Folder
from ..notes import Notes
from .class_names import with_classes
from .xml_file import CORNERS, read_xml

LISTS = {"train": "train_list.mat", "test": "test_list.mat"}


def read(folder: Folder) -> Iterator[Reading]:
    lists = {split: path for split, name in LISTS.items() if not folder.file and (path := folder.named(name))}
    if listed := [(split, name) for split, path in lists.items() for name in _names_in(path)]:
        pictures = _subfolder(folder.root, "images")
        examples, splits = examples_of([str(pictures / name) for _, name in listed]), objects(row[0] for row in listed)
        reading = Reading("Stanford Dogs", [*lists.values()], examples, splits, Notes(folder.root))
        reading.companions += folder.files(".mat")
        yield with_classes(reading, [Path(name).parent.name for _, name in listed])


def box_crops(reading: Reading, folder: Folder) -> np.ndarray:
    """Each picture's first box, as is usual for this set."""
    annotations, crops = _subfolder(folder.root, "annotation"), np.tile([0.0, 0, 1, 1], (len(reading.examples), 1))
    for crop, file in zip(crops, map(Path, reading.examples.files), strict=True):
        path = annotations / file.parent.name / file.stem
        path = path if path.exists() else path.with_name(f"{path.name}.xml")
        try:
            corners = np.array([float(read_xml(path).findtext(f"object/bndbox/{side}", "")) for side in CORNERS])
            corners = np.sort(corners.reshape(2, 2), axis=0).ravel() + np.array([0, 0, 1, 1])  # both ends count
            crop[:] = (corners / np.tile(size_of(file), 2)).clip(0, 1)
            reading.sources.append(path)
        except (FileNotFoundError, ValueError, PictureError):
            reading.notes.add("Pictures without a box, used whole", file)
    return np.nan_to_num(crops)


def has_boxes(folder: Folder) -> bool:
    return _inner(folder.root, "annotation") is not None


def _names_in(path: Path) -> list[str]:
    from scipy.io import loadmat

    try:
        return [str(cell[0]) for cell in loadmat(path, variable_names=["file_list"])["file_list"].ravel()]
    except Exception as error:  # the reader has no error type of its own
        raise UserError(f"{path} is damaged, or has no file_list. Download Stanford Dogs' lists again.") from error


def _inner(folder: Path, name: str) -> Path | None:
    folders = filter(Path.is_dir, folder.iterdir())
    return next((path for path in folders if path.name.lower().rstrip("s") == name.rstrip("s")), None)


def _subfolder(root: Path, name: str) -> Path:
    """Some archives wrap the folder in another of the same name."""
    folder = root
    while inner := _inner(folder, name):
        folder = inner
    if folder == root:
        raise UserError(f"{root} has no {name.title()}/ folder. Unpack Stanford Dogs' {name}.tar there.")
    return folder
