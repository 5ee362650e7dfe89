"""Which data set scores which head of a model."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..datasets.dataset import DataSet, LabelKind
from ..datasets.formats.dogs import has_boxes
from ..datasets.index import Folder
from ..datasets.notes import NoLabels
from ..datasets.reading import read_labels
from ..inference.description import Description, HeadDescription, TrainedOn
from ..messages import UserError, say
from ..options import DataOptions, FilePath, Options
from ..tasks.multitask.config import read_heads
from ..tasks.registry import task_named


def data_of_heads(model: Description, data: FilePath, options: Options) -> dict[str, tuple[FilePath, Options]]:
    """`data` is one set for all heads, or a multitask file that gives each its own."""
    if Path(data).suffix.lower() != ".toml":
        return dict.fromkeys(model.heads, (data, options))
    listed = {name: own for name, (_, own) in read_heads(Path(data), {}).items() if name in model.heads}
    if not listed:
        raise UserError(f"{data} has none of the model's heads: {', '.join(model.heads)}.")
    return {name: (own.data or "", own) for name, own in listed.items()}


def read_as_trained(head: HeadDescription, data: FilePath, kind: LabelKind[Any], options: Options) -> DataSet[Any]:
    """Cropped and renamed as the head's training data was, unless the options say otherwise."""
    given, trained = DataOptions.of(options), head.trained_on or TrainedOn()
    crop_to_box = trained.crop == "box" if given.crop_to_box is None else given.crop_to_box
    uncut = crop_to_box and not given.crop_to_box and not has_boxes(Folder(data, given))
    # A student of faces that were cut already needs LFW's cut too.
    face_crop = bool(head.dimensions) and (trained.crop != "none" if given.face_crop is None else given.face_crop)
    crops = replace(given, crop_to_box=crop_to_box and not uncut, face_crop=face_crop or None)
    dataset = read_labels(data, kind, crops)
    if uncut:
        dataset.notes.add("Sets without boxes, used whole, though the model was trained with --crop-to-box", data)
    if (
        renamed := []
        if given.rename
        else [name for name in dataset.classes if name in trained.renamed and name not in head.classes]
    ):
        dataset.notes.add_each("Classes renamed as in training", (f"{old}={trained.renamed[old]}" for old in renamed))
        dataset = dataset.with_classes([trained.renamed[name] if name in renamed else name for name in dataset.classes])
    return dataset


def labelled_sets(
    model: Description, data: FilePath, options: Options, divide: Callable[[str, DataSet[Any]], DataSet[Any]]
) -> dict[str, DataSet[Any]]:
    """By head, for the heads that the data has labels for. Raises NoLabels where there is none."""
    tasks = {name: task_named(head.task) for name, head in model.heads.items()}
    sets, lacking = {}, []
    for name, (path, own) in data_of_heads(model, data, options).items():
        head = model.heads[name]
        try:
            sets[name] = read_as_trained(head, getattr(own, "pairs_data", None) or path, tasks[name].labels, own)
        except NoLabels as error:
            lacking.append(str(error))
    if not sets:
        raise NoLabels("\n".join(dict.fromkeys(lacking)))
    sets = {name: dataset for name, dataset in sets.items() if tasks[name].fits(model.heads[name], dataset)} or sets
    for name, dataset in sets.items():
        say(dataset.headline())
        tasks[name].check_classes(model.heads[name], dataset)
        if (dataset.bit_depth or 0) > (model.bit_depth or 16):
            dataset.notes.add(f"Sets beyond the model's {model.bit_depth} bits, whose brightest parts turn white", data)
        sets[name] = divide(name, dataset)
        for remark in sets[name].remarks():
            say(f"  {remark}")
    return sets
