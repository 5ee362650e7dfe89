"""What Open Images adds to a table of boxes: classes by code, and rows for pictures that were not downloaded."""

import csv
import re
from pathlib import Path

from ...files import read_text
from ..boxes import Annotation
from ..index import Folder
from ..names import class_name
from ..notes import Notes
from ..tables import Table, separators_of

CODE = re.compile(r"/[mg]/\w+", re.IGNORECASE)


def is_open_images(table: Table) -> bool:
    column = table.column(["labelname"])
    return column is not None and len(table.sample) > 0 and bool(CODE.fullmatch(table.sample[0, column]))


def named_and_downloaded(
    annotations: list[Annotation], sources: list[Path], folder: Folder, notes: Notes
) -> list[Annotation]:
    """The tables of names are added to `sources`."""
    names: dict[str, str] = {}
    for path in folder.files(".csv", ".tsv"):
        if "class" in path.name.lower() and path not in sources:
            lines = read_text(path).splitlines()
            for separator in separators_of([line for line in lines if CODE.search(line)])[:1]:
                rows = csv.reader(lines, delimiter=separator)
                pairs = (sorted(map(class_name, row[:2]), key=lambda cell: not CODE.fullmatch(cell)) for row in rows)
                names |= {pair[0].lower(): pair[1] for pair in pairs if len(pair) > 1}
                sources.append(path)
    there = {annotation.file: Path(annotation.file).is_file() for annotation in annotations}
    notes.add_each("Listed pictures that were not downloaded, passed over", (file for file in there if not there[file]))
    annotations = [annotation for annotation in annotations if there[annotation.file]]
    codes = {box.name for annotation in annotations for box in annotation.boxes or ()}
    notes.add_each("Classes that no class-descriptions table names", sorted(codes - names.keys()))
    for annotation in annotations:
        annotation.boxes = [box._replace(name=names.get(box.name) or box.name) for box in annotation.boxes or ()]
    return annotations
