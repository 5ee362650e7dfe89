"""Writes a data set's labels and splits as one table, or as COCO, that `--data` reads back."""

import csv
import functools
import io
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..messages import UserError
from .boxes import BoxLabels
from .dataset import DataSet, Examples, joined
from .index import folder_of
from .labels.boxes import BOXES
from .split_names import UNUSED


def labels_file(dataset: DataSet[Any], path: Path) -> bytes:
    """Paths lead from the folder of `path`."""
    suffixes = [".csv"] * (dataset.pairs is None) + [".json"] * (dataset.kind is BOXES)
    if path.suffix.lower() not in suffixes:
        forms = " or ".join(f"as {suffix}" for suffix in suffixes) or "in no form"
        raise UserError(f"--save-labels writes {dataset.kind.title} {forms}.")
    used = {file for part in dataset.splits.values() for file in part.files}
    unused = [part.take(np.array([file not in used for file in part.files], bool)) for part in dataset.unused.values()]
    examples = joined([*dataset.splits.values(), *unused])
    splits = [split for split, part in dataset.splits.items() for _ in range(len(part))]
    splits += [UNUSED] * (len(examples) - len(splits))
    if path.suffix.lower() == ".json":
        return as_coco(examples, dataset.class_ids, path.parent, splits=splits)
    names, (columns, rows) = relative_names(examples.files, path.parent), dataset.kind.table(dataset, examples)
    return as_table([*columns, "split"], ([names[index], *cells, splits[index]] for index, *cells in rows))


def as_table(columns: list[str], rows: Iterable[list[Any]]) -> bytes:
    """Each row starts with its file."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["file", *columns])
    # A name that starts with one of these would be a formula to a spreadsheet.
    writer.writerows(["./" * (name[0] in "=+-@") + name, *cells] for name, *cells in rows)
    return _encoded(text.getvalue())


def as_coco(
    examples: Examples[BoxLabels],
    class_ids: Mapping[str, int],
    folder: Path,
    *,
    splits: list[str] | None = None,
    scores: list[np.ndarray] | None = None,
    description: str | None = None,
) -> bytes:
    ids, images, annotations = list(class_ids.values()), [], list[dict[str, Any]]()
    for index, (name, own) in enumerate(zip(relative_names(examples.files, folder), examples.labels, strict=True)):
        image = {"id": index + 1, "file_name": name, "width": own.size[0], "height": own.size[1]}
        images.append(image | ({"split": splits[index]} if splits else {}))
        for row, (left, top, right, bottom) in enumerate(own.boxes.tolist()):
            entry = {"id": len(annotations) + 1, "image_id": index + 1, "category_id": ids[own.labels[row]]}
            entry |= {"bbox": [round(value, 3) for value in (left, top, right - left, bottom - top)]}
            entry |= {"area": round(float(own.areas[row]), 3), "iscrowd": int(own.crowd[row]), "segmentation": []}
            entry |= {"attributes": {"difficult": True}} if own.difficult[row] else {}
            annotations.append(entry | ({"score": round(float(scores[index][row]), 4)} if scores else {}))
    categories = [{"id": id, "name": name} for name, id in class_ids.items()]
    # Some releases of CVAT refuse a file without `licenses`, or a box without `segmentation`.
    content = {"licenses": [], "images": images, "annotations": annotations, "categories": categories}
    return json.dumps({"info": {"description": description} if description else {}} | content).encode()


def relative_names(files: np.ndarray, start: Path) -> list[str]:
    @functools.cache
    def lead(folder: str) -> str:
        try:
            return f"{Path(os.path.relpath(Path(folder).resolve(), start.resolve())).as_posix()}/".removeprefix("./")
        except ValueError:  # another drive, on Windows
            return f"{Path(folder).as_posix()}/"

    return [lead(folder := folder_of(file)) + file[len(folder) + 1 :] for file in files.tolist()]


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        name = text[text.rfind("\n", 0, error.start) + 1 : error.end]
        raise UserError(f"A table cannot hold the name {name!a}, which is not UTF-8. Rename that file.") from None
