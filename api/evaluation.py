"""`evaluate`: a model on a data set, or a results file against its annotations."""

from pathlib import Path
from typing import Any

from ..datasets.dataset import DataSet
from ..datasets.index import data_path
from ..datasets.labels.attributes import ATTRIBUTES
from ..datasets.labels.boxes import BOXES
from ..datasets.reading import recognise
from ..datasets.split_names import split_of_value
from ..datasets.trained_on import scored_split
from ..files import check_outputs, walk, write_atomically
from ..inference.description import TrainedOn
from ..inference.network import FAINTEST_SCORE, Network
from ..messages import UserError, say
from ..options import DataOptions, EvaluateOptions, FilePath
from ..tasks.registry import task_named
from ..teachers.sources import NeedsNames
from .head_data import labelled_sets
from .opening import open_network


def run_evaluation(options: EvaluateOptions) -> dict[str, Any]:
    if options.results and options.annotations and not (options.model or options.data):
        from ..tasks.detection.coco_map import score_results_file

        return score_results_file(Path(options.results), Path(options.annotations))
    if options.model and options.data and not (options.results or options.annotations):
        return _score_model(options.model, options.data, options)
    raise UserError("Give either MODEL --data FOLDER, or --results FILE --annotations FILE.")


def _opened(model: FilePath, data: FilePath, options: EvaluateOptions) -> Network:
    """A teacher that is given no names is asked about the data's."""
    heads = [options.head] if options.head else options.heads
    try:
        return open_network(model, options, FAINTEST_SCORE, heads, every_label=True)
    except NeedsNames as error:
        kind = BOXES if error.finds_boxes else task_named(options.task).labels if options.task else None
        dataset, _ = recognise(data, kind, DataOptions.of(options))
        if not dataset.classes or (dataset.kind is BOXES) != error.finds_boxes:
            raise UserError(f"{data} holds {dataset.kind.title}, on which {model} cannot be scored.") from error
    say(f"{model} is asked about the data's own class names. --classes gives them other wordings.")
    asked = options.changed(task="attributes") if dataset.kind is ATTRIBUTES else options
    return open_network(model, asked, FAINTEST_SCORE, heads, names=dataset.classes, every_label=True)


def _score_model(model: FilePath, data: FilePath, options: EvaluateOptions) -> dict[str, Any]:
    data_path(data)
    named = options.split and (split_of_value(options.split) or options.split.lower())
    network = _opened(model, data, options)
    splits: dict[str, str] = {}
    # Without a record, one of our own models is of format version 1. An outside one was not trained here.
    unrecorded = None if network.description.backbone else TrainedOn(pictures="")

    def divide(name: str, dataset: DataSet[Any]) -> DataSet[Any]:
        record = network.description.heads[name].trained_on or unrecorded
        dataset, splits[name] = scored_split(dataset, record, named)
        return dataset

    sets = labelled_sets(network.description, data, options, divide)
    if options.save_results:
        detectors = [name for name in sets if network.description.heads[name].has_boxes]
        if len(detectors) != 1:
            raise UserError("--save-results holds the boxes of one detector. Choose it with --head.")
        inputs = [Path(model), *walk(sets[detectors[0]].root)]
        check_outputs([Path(options.save_results)], overwrite=options.overwrite, inputs=inputs)
    parts = {}
    for name, dataset in sets.items():
        findings = task_named(network.description.heads[name].task).score(network, name, dataset, splits[name])
        parts[name] = findings.metrics()
        if options.save_results and name in detectors:
            write_atomically(Path(options.save_results), findings.results_file())
    return {"heads": parts} if len(network.description.heads) > 1 else next(iter(parts.values()))
