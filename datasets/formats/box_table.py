"""A table with a row for each box: TensorFlow's, Roboflow's, Kaggle's, Open Images' and Model Maker's."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from ...inference.pictures import Header
from ...messages import UserError
from ..boxes import Annotation, LabelledBox
from ..dataset import Reading
from ..index import Folder, identity, stem_of
from ..names import class_name
from ..tables import Table, from_cell
from . import open_images
from .annotations import box_reading, header_or_problem, without_previews
from .attribute_table import YES, answers_in
from .box_columns import BoxColumns, box_columns, corners_of, numbers_in
from .class_table import label_column
from .table_rows import Rows, rows_in

LABEL_COLUMNS = (
    *("label", "class", "classname", "labelname", "category", "categoryname", "name", "labels", "species"),
    *("classid", "categoryid", "celltype", "type"),
)
ONE_CLASS = "object"
LARGEST_SHARE, BOXES_TRIED = 1.1, 300


def read(folder: Folder) -> Iterator[Reading]:
    for rows in rows_in(folder, lambda table: box_columns(table) is not None):
        sources, titles = [table.path for table in rows.tables], rows.columns[:1]
        found: dict[tuple[str, str], Annotation] = {}
        for table, end in zip(rows.tables, accumulate(len(table.cells) for table in rows.tables), strict=True):
            own = slice(end - len(table.cells), end)
            _add(table, rows._replace(files=rows.files[own], splits=rows.splits[own]), folder, found, titles)
        annotations = list(found.values())
        if is_open_images := open_images.is_open_images(rows.tables[0]):
            annotations = open_images.named_and_downloaded(annotations, sources, folder, rows.notes)
        if folder.options.unlabelled == "background":  # a table has no row for a picture without boxes
            annotations = without_previews(annotations + _unlisted(annotations, folder), folder, rows.notes)
        reading = box_reading("Open Images" if is_open_images else "a table", sources, annotations, folder, rows.notes)
        reading.columns = list(dict.fromkeys(titles + rows.columns))
        yield reading


def _add(table: Table, rows: Rows, folder: Folder, found: dict[tuple[str, str], Annotation], titles: list[str]) -> None:
    """Adds the table's pictures to `found`, by file and split, and the columns that it takes to `titles`."""
    layout = box_columns(table)
    assert layout
    numbers = numbers_in(table, layout)
    boxed = ~np.isnan(numbers).all(1)
    if in_shares := boxed.any() and np.nanmax(numbers) <= LARGEST_SHARE:
        rows.notes.add("Tables whose coordinates end at 1, taken as shares of the picture", table.path)
    corners = _corners(table, layout, numbers, rows, folder, in_shares)
    by_place = layout.label and not folder.options.label_column
    label = layout.label if by_place else label_column(folder, table, LABEL_COLUMNS)
    if label is None and folder.options.label_column:
        raise UserError(f"{table.path} has no --label-column {folder.options.label_column[0]}. It has: {table.header}.")
    if label is None:
        rows.notes.add(f"Tables without a class, whose boxes are all `{ONE_CLASS}`; see --label-column", table.path)
        names = [ONE_CLASS] * len(numbers)
    else:
        texts = {cell: class_name(from_cell(cell)) for cell in set(table.cells[:, label])}
        names = [texts[cell] for cell in table.cells[:, label]]
        table.refuse(boxed & (np.array(names, object) == ""), label, "Give the box a class, or remove its row.")
    flags = [table.column(usual) for usual in (("crowd", "iscrowd", "isgroupof"), ("difficult",))]
    crowd, difficult = (boxed & (column is not None and answers_in(table.cells[:, column]) == YES) for column in flags)
    sides = [table.column([f"image{side}", f"img{side}", side]) for side in ("width", "height")]
    sizes = [table.numbers(column) for column in sides if column is not None and column not in layout.columns]
    for row, (file, split, box) in enumerate(zip(rows.files, rows.splits, corners.tolist(), strict=True)):
        if (file, split) not in found:
            stated = len(sizes) == 2 and 0 < sizes[0][row] * sizes[1][row] < np.inf
            size = (sizes[0][row], sizes[1][row]) if stated else None
            found[file, split] = Annotation(file, stem_of(file), [], split, "shares" if in_shares else "scaled", size)
        if boxed[row] and (boxes := found[file, split].boxes) is not None:
            boxes.append(LabelledBox(names[row], tuple(box), bool(crowd[row]), bool(difficult[row])))
    titles += [table.title(column) for column in (label, *layout.columns, *flags) if column is not None]


def _corners(
    table: Table, layout: BoxColumns, numbers: np.ndarray, rows: Rows, folder: Folder, in_shares: bool
) -> np.ndarray:
    """Four numbers without names can be corners or sizes. The usual form is taken unless the pictures rule it out."""
    corners = corners_of(numbers, layout.form)
    if layout.form != "cell" and (any(table.header) or layout.form == "points"):
        return corners
    tried = np.flatnonzero(~np.isnan(numbers).any(1))
    headers = {row: folder.once(header_or_problem, rows.files[row]) for row in tried[:: 1 + len(tried) // BOXES_TRIED]}
    limits = {row: (1, 1) if in_shares else own.size for row, own in headers.items() if isinstance(own, Header)}

    def misfits(boxes: np.ndarray) -> float:
        own, sides = boxes[list(limits)], np.array(list(limits.values())).reshape(-1, 2)
        return ((own[:, 2:] <= own[:, :2]) | (own[:, 2:] > 1.05 * sides)).any(1).sum() / max(len(own), 1)

    other = corners_of(numbers, "corners" if layout.form == "cell" else "sizes")
    if misfits(corners) > max(0.1, 5 * misfits(other)):
        form = "left, top, right, bottom" if layout.form == "cell" else "left, top, width, height"
        rows.notes.add(f"Tables whose boxes fit their pictures only as {form}, taken so", table.path)
        return other
    return corners


def _unlisted(annotations: list[Annotation], folder: Folder) -> list[Annotation]:
    listed = {identity(annotation.file) for annotation in annotations}
    rest = [file for file in folder.pictures if identity(file) not in listed]
    return [Annotation(file, stem_of(file), None, own) for file, own in zip(rest, folder.splits_of(rest), strict=True)]
