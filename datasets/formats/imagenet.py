"""ImageNet as Kaggle distributes it: class folders for training, and a table for the flat validation folder."""

from collections.abc import Iterator

from ..dataset import Reading
from ..index import Folder
from ..tables import read_table
from . import class_folders


def read(folder: Folder) -> Iterator[Reading]:
    solution = None if folder.file else folder.named("loc_val_solution.csv")
    if solution and (table := read_table(solution)):
        # Each row's boxes start with the picture's class.
        for reading in class_folders.read(folder, {name: boxes.split(" ")[0] for name, boxes in table.cells[:, :2]}):
            reading.format, reading.sources = "ImageNet", [solution]
            yield reading
