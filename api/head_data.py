"""Which data set scores which head of a model."""

from pathlib import Path
from typing import Any

from ..datasets.notes import NoLabels
from ..datasets.reading import DataSet, read_data
from ..inference.description import Description
from ..messages import UserError, say
from ..options import FilePath, Options, Task
from ..tasks.multitask.config import read_heads
from ..tasks.scoring import check_classes, fits


def data_of_heads(model: Description, data: FilePath, options: Options) -> dict[str, tuple[FilePath, Options]]:
    """`data` is one set for all heads, or a multitask file that gives each its own."""
    if Path(data).suffix.lower() != ".toml":
        return dict.fromkeys(model.heads, (data, options))
    listed = {name: own for name, (_, own) in read_heads(Path(data), {}).items() if name in model.heads}
    if not listed:
        raise UserError(f"{data} has none of the model's heads: {', '.join(model.heads)}.")
    return {name: (own.data or "", own) for name, own in listed.items()}


def labelled_sets(model: Description, data: FilePath, options: Options, **more: Any) -> dict[str, DataSet]:
    """By head, for the heads that the data has labels for. Raises NoLabels where there is none."""
    read: dict[tuple[Task, FilePath], DataSet | NoLabels] = {}
    sets = {}
    for name, (path, own) in data_of_heads(model, data, options).items():
        task = model.heads[name].task
        if (task, path) not in read:
            try:
                read[task, path] = read_data(task, getattr(own, "pairs_data", None) or path, own, **more)
            except NoLabels as error:
                read[task, path] = error
        if not isinstance(dataset := read[task, path], NoLabels):
            sets[name] = dataset
    if not sets:
        raise NoLabels("\n".join(map(str, read.values())))
    sets = {name: dataset for name, dataset in sets.items() if fits(model.heads[name], dataset)} or sets
    for name, dataset in sets.items():
        check_classes(model.heads[name], dataset)
    for remark in dict.fromkeys(remark for dataset in sets.values() for remark in dataset.remarks()):
        say(remark)
    return sets
