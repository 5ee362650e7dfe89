"""`evaluate`: a model on a data set, or a results file against its annotations."""

from pathlib import Path
from typing import Any

from ..datasets.detection.reading import read_detection_set
from ..datasets.detection.records import DetectionSet, Picture
from ..datasets.splits import SPLIT_WORDS
from ..files import check_outputs, walk, write_atomically
from ..inference.results import one_or_many
from ..messages import UserError, say
from ..options import EvaluateOptions, FilePath


def run_evaluation(options: EvaluateOptions) -> dict[str, Any]:
    if options.results and options.annotations and not (options.model or options.data):
        from ..tasks.detection.coco_map import score_results_file

        return score_results_file(Path(options.results), Path(options.annotations))
    if options.model and options.data and not (options.results or options.annotations):
        return _score_model(options.model, options.data, options)
    raise UserError("Give either MODEL --data FOLDER, or --results FILE --annotations FILE.")


def _score_model(model_path: FilePath, data: FilePath, options: EvaluateOptions) -> dict[str, Any]:
    dataset = read_detection_set(data, options.unlabelled)
    named = (options.split or (next(iter(dataset.splits)) if len(dataset.splits) == 1 else "val")).lower()
    split = SPLIT_WORDS.get(named, named)
    pictures = _pictures_of(dataset, split)
    if options.save_results:
        inputs = [Path(model_path), *walk(dataset.root)]
        check_outputs([Path(options.save_results)], overwrite=options.overwrite, inputs=inputs)
    for remark in dataset.remarks():
        say(remark)
    if dataset.split_by_content and split == "val":
        say("If the model was not trained on this folder, score all of it with --split all.")

    from ..engine.devices import pick_device
    from ..tasks.detection.detector import Detector
    from ..tasks.detection.scoring import compare_classes, find
    from ..tasks.heads import open_model

    model = open_model(model_path, options.proposals).to(pick_device(options.device))
    if options.head:
        model.head(options.head)
    detector = Detector(model, for_scoring=True)
    heads = {name: head for name, head in detector.heads.items() if options.head in (None, name)}
    heads = {name: head for name, head in heads.items() if dataset.class_ids.keys() & head.classes} or heads
    for head in heads.values():
        compare_classes(head.classes, dataset)
    if options.save_results and len(heads) > 1:
        raise UserError(f"--save-results holds one head's detections. Choose one with --head: {', '.join(heads)}.")
    parts = {}
    for name, head in heads.items():
        findings = find(detector, name, dataset, pictures)
        parts[name] = findings.metrics(split, head.threshold)
        if options.save_results:
            write_atomically(Path(options.save_results), findings.as_coco_results())
    return {"heads": parts} if len(detector.heads) > 1 and not options.head else one_or_many(parts)


def _pictures_of(dataset: DetectionSet, split: str) -> list[Picture]:
    if split == "all":
        return [picture for pictures in dataset.splits.values() for picture in pictures]
    if split not in dataset.splits:
        raise UserError(f"{dataset.root} has no split {split}. Choose --split from {', '.join(dataset.splits)}, all.")
    return dataset.splits[split]
