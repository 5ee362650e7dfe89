"""CelebA, as it is distributed and in its CSV form."""

from collections.abc import Iterator
from pathlib import Path

from ..dataset import Reading, objects
from ..index import Folder
from ..split_names import UNSPLIT
from ..tables import read_table
from .attribute_table import attributes_of
from .table_rows import NUMBERED_SPLITS, rows_of

ATTRIBUTES = ("list_attr_celeba.txt", "list_attr_celeba.csv")
OTHER_FILES = ("list_bbox_celeba", "list_landmarks_", "identity_celeba", "list_eval_partition", "list_attr_celeba")


def read(folder: Folder) -> Iterator[Reading]:
    path = folder.file or folder.named(*ATTRIBUTES)
    if not path or path.name.lower() not in ATTRIBUTES or not (table := read_table(path)):
        return
    aligned = [own for own in folder.pictures_by_folder if Path(own).name == "img_align_celeba"]
    if aligned and not folder.options.pictures:  # the full download has the same names in the wild and aligned
        folder = folder.with_pictures(aligned[0])
    rows = rows_of(folder, [table])
    partition = folder.named("list_eval_partition.txt", "list_eval_partition.csv")
    if sides := partition and read_table(partition):
        numbers = dict(sides.cells[:, :2].tolist())
        names = table.cells[:, table.file_column]
        splits = objects(NUMBERED_SPLITS.get(numbers.get(name, ""), UNSPLIT) for name in names)
        rows = rows._replace(splits=splits)
    reading = attributes_of(rows, folder, "CelebA")
    reading.sources += [sides.path] if sides else []
    reading.columns = []
    reading.companions = [file for file in folder.files() if file.name.lower().startswith(OTHER_FILES)]
    yield reading
