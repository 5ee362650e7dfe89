"""`evaluate`: a model on a data set, or a results file against its annotations."""

from pathlib import Path
from typing import Any

from ..datasets.reading import DataSet
from ..datasets.splits import SPLIT_WORDS, data_path
from ..files import check_outputs, walk, write_atomically
from ..inference.network import FAINTEST_SCORE
from ..messages import UserError, say
from ..options import EvaluateOptions, FilePath
from ..tasks.detection.coco_map import score_results_file
from ..tasks.detection.scoring import BoxFindings
from ..tasks.scoring import find
from .head_data import labelled_sets
from .opening import open_network


def run_evaluation(options: EvaluateOptions) -> dict[str, Any]:
    if options.results and options.annotations and not (options.model or options.data):
        return score_results_file(Path(options.results), Path(options.annotations))
    if options.model and options.data and not (options.results or options.annotations):
        return _score_model(options.model, options.data, options)
    raise UserError("Give either MODEL --data FOLDER, or --results FILE --annotations FILE.")


def _score_model(model: FilePath, data: FilePath, options: EvaluateOptions) -> dict[str, Any]:
    data_path(data)
    named = options.split and SPLIT_WORDS.get(options.split.lower(), options.split.lower())
    network = open_network(model, options, FAINTEST_SCORE, [options.head] if options.head else options.heads)
    sets = labelled_sets(network.description, data, options, hold_out=named != "all")
    splits = {name: _with_split(dataset, named) for name, dataset in sets.items()}
    if options.save_results:
        detectors = [name for name, dataset in sets.items() if dataset.task == "detect"]
        if len(detectors) != 1:
            raise UserError("--save-results holds the boxes of one detector. Choose it with --head.")
        inputs = [Path(model), *walk(sets[detectors[0]].root)]
        check_outputs([Path(options.save_results)], overwrite=options.overwrite, inputs=inputs)
    parts = {}
    for name, (dataset, split) in splits.items():
        findings = find(network, name, dataset, split)
        parts[name] = findings.metrics()
        if options.save_results and isinstance(findings, BoxFindings):
            write_atomically(Path(options.save_results), findings.as_coco_results())
    return {"heads": parts} if len(network.description.heads) > 1 else next(iter(parts.values()))


def _with_split(dataset: DataSet, named: str | None) -> tuple[DataSet, str]:
    split = named or (next(iter(dataset.splits)) if len(dataset.splits) == 1 else "val")
    if split == "all":
        return dataset.with_split("all", list(dataset.splits)), split
    if split not in dataset.splits:
        raise UserError(f"{dataset.root} has no split {split}. Choose --split from {', '.join(dataset.splits)}, all.")
    if dataset.held_out and split == "val":
        say("If the model was not trained on this folder, score all of it with --split all.")
    return dataset, split
