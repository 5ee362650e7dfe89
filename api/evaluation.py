"""`evaluate`: a model on a data set, or a results file against its annotations."""

from pathlib import Path
from typing import Any

from ..datasets.dataset import DataSet
from ..datasets.index import data_path
from ..datasets.split_names import split_of_value
from ..datasets.trained_on import scored_split
from ..files import check_outputs, walk, write_atomically
from ..inference.network import FAINTEST_SCORE
from ..messages import UserError
from ..options import EvaluateOptions, FilePath
from ..tasks.registry import task_named
from .head_data import labelled_sets
from .opening import open_network


def run_evaluation(options: EvaluateOptions) -> dict[str, Any]:
    if options.results and options.annotations and not (options.model or options.data):
        from ..tasks.detection.coco_map import score_results_file

        return score_results_file(Path(options.results), Path(options.annotations))
    if options.model and options.data and not (options.results or options.annotations):
        return _score_model(options.model, options.data, options)
    raise UserError("Give either MODEL --data FOLDER, or --results FILE --annotations FILE.")


def _score_model(model: FilePath, data: FilePath, options: EvaluateOptions) -> dict[str, Any]:
    data_path(data)
    named = options.split and (split_of_value(options.split) or options.split.lower())
    network = open_network(model, options, FAINTEST_SCORE, [options.head] if options.head else options.heads)
    splits: dict[str, str] = {}

    def divide(name: str, dataset: DataSet[Any]) -> DataSet[Any]:
        dataset, splits[name] = scored_split(dataset, network.description.heads[name].trained_on, named)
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
