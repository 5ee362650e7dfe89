"""Ends a detection run: the threshold, the model file, the scores, the drawn pictures and the report."""

from typing import Any

from ...datasets.detection.records import DetectionSet, Picture
from ...engine.history import Row
from ...engine.model import Model
from ...engine.model_file import save_model
from ...engine.report import Report, Table, write_report
from ...engine.run_folder import PREDICTIONS, REPORT, RESULTS, SAMPLE_PREFIX, Run
from ...files import write_atomically
from ...inference.drawing import draw_detections
from ...inference.results import Detection, TrainingResult, named_detections
from ...messages import counted, figure, say
from .coco_map import NUMBERS
from .detector import Detector
from .head import DetectionHead
from .scoring import Findings, find

SAMPLES = 8
SAMPLE_SIDE = 640


def finish(
    run: Run, model: Model, head_name: str, framework: str, dataset: DetectionSet, history: list[Row]
) -> TrainingResult:
    say("Scoring the trained model.")
    head = model.head(head_name)
    assert isinstance(head, DetectionHead)
    detector = Detector(model, for_scoring=True)
    validation = find(detector, head_name, dataset, dataset.splits["val"])
    head.threshold = validation.outcomes.best_threshold()
    save_model(model, run.model_path)
    findings = {"val": validation}
    if "test" in dataset.splits:
        findings["test"] = find(detector, head_name, dataset, dataset.splits["test"])
    scores = {split: found.metrics(split, head.threshold) for split, found in findings.items()}
    for split, found in findings.items():
        write_atomically(run.folder / RESULTS[split], found.as_coco_results())
    history[-1] |= {"val_AP": scores["val"]["AP"], "val_AP50": scores["val"]["AP50"]}
    metrics = scores["val"] | {
        "test": scores.get("test"),
        "training_seconds": history[-1]["seconds"],
        "demo": model.demo,
    }
    run.save_scores(metrics, history)
    report = Report(
        title=f"{framework} on {'the demo set' if model.demo else dataset.root.name}",
        remarks=[
            "The weights are the run's last average, so no split chose them. The score threshold was chosen on val.",
            *dataset.remarks(),
        ],
        tables=_tables(scores, dataset),
        samples=_draw_samples(run, validation, head.threshold),
    )
    write_report(run.folder / REPORT, report, model, history)
    return TrainingResult(metrics, run.model_path, run.folder, run.folder / REPORT, run.folder / PREDICTIONS)


def _tables(scores: dict[str, dict[str, Any]], dataset: DetectionSet) -> list[Table]:
    splits = [f"{split} ({counted(part['pictures'], 'picture')})" for split, part in scores.items()]
    headline = [
        [name, *(figure(value) for value in (part["AP"], part["baseline"]["AP"], part["precision"], part["recall"]))]
        for name, part in zip(splits, scores.values(), strict=True)
    ]
    numbers = [[split, *(figure(part[number]) for number in NUMBERS)] for split, part in scores.items()]
    classes = [
        [name, f"{trained_on:,}", f"{part['boxes']:,}", figure(part["AP50"]), figure(part["AP"])]
        for (name, part), trained_on in zip(
            scores["val"]["per_class"].items(), dataset.box_counts("train"), strict=True
        )
    ]
    at = f"at score {scores['val']['threshold']:.2f}"
    return [
        Table("Result", ["split", "AP", "AP of a constant guess", f"precision {at}", f"recall {at}"], headline),
        Table("COCO metrics", ["split", *NUMBERS], numbers),
        Table("Classes", ["class", "train boxes", "val boxes", "val AP50", "val AP"], classes, bars=True),
    ]


def _draw_samples(run: Run, findings: Findings, threshold: float) -> dict[str, dict[str, bytes]]:
    """Evenly spaced validation pictures, as labelled and as predicted. The predictions are also written as files."""
    classes, samples = findings.dataset.classes, {}
    pairs = list(zip(findings.pictures, findings.boxes, strict=True))
    for number, (picture, boxes) in enumerate(pairs[:: max(1, len(pairs) // SAMPLES)][:SAMPLES], start=1):
        predicted = named_detections(boxes.where(boxes.scores >= threshold), classes)
        drawn = draw_detections(picture.path, predicted, SAMPLE_SIDE)
        write_atomically(run.folder / PREDICTIONS / f"{SAMPLE_PREFIX}{number}-{picture.path.stem[:100]}.jpg", drawn)
        truth = draw_detections(picture.path, _true_boxes(picture, classes), SAMPLE_SIDE)
        samples[f"{number}. {picture.path.name}"] = {"Truth": truth, "Prediction": drawn}
    return samples


def _true_boxes(picture: Picture, classes: list[str]) -> list[Detection]:
    rows = zip(picture.labels, picture.boxes.tolist(), picture.counted, strict=True)
    return [
        Detection(classes[label] + ("" if counts else " (ignored)"), None, tuple(box)) for label, box, counts in rows
    ]
