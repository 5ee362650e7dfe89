"""A detector's part of the report."""

from pathlib import Path

from ...datasets.boxes import BoxLabels
from ...engine.sections import Gallery, Section, Table
from ...inference.drawing import Canvas
from ...inference.outputs.boxes import Detection, Detections
from ...messages import figure
from ..report_parts import SAMPLE_SIDE, Scores, result_table, spread
from .coco_map import NUMBERS
from .scoring import BoxFindings


def detection_sections(scores: Scores, found: BoxFindings) -> list[Section]:
    numbers = [[split, *(figure(part[number]) for number in NUMBERS)] for split, part in scores.items()]
    classes = [
        [name, f"{trained_on:,}", f"{part['boxes']:,}", figure(part["AP50"]), figure(part["AP"])]
        for (name, part), trained_on in zip(
            scores["val"]["per_class"].items(), found.dataset.class_counts("train"), strict=True
        )
    ]
    at = f"at score {found.head.threshold:.2f}"
    return [
        result_table(scores, {"AP": "AP", "AP50": "AP50", "precision": f"precision {at}", "recall": f"recall {at}"}),
        Table("COCO metrics", ["split", *NUMBERS], numbers),
        Table("Classes", ["class", "train boxes", "val boxes", "val AP50", "val AP"], classes, bars=True),
        Gallery("Validation pictures", _samples(found), across=2),
    ]


def _samples(found: BoxFindings) -> list[tuple[str, bytes]]:
    classes, samples = found.dataset.classes, []
    for index in spread(len(found.pictures)):
        file, picture, boxes = found.examples.files[index], found.examples.labels[index], found.reported[index]
        predicted = Detections().part(found.dataset, boxes.where(boxes.scores >= found.head.threshold))
        for caption, shown in (
            (f"Labels of {Path(file).name}", _true_boxes(picture, classes)),
            ("Prediction", predicted),
        ):
            Detections().draw(canvas := Canvas(file, SAMPLE_SIDE), shown)
            samples.append((caption, canvas.as_jpeg()))
    return samples


def _true_boxes(picture: BoxLabels, classes: list[str]) -> list[Detection]:
    rows = zip(picture.labels, picture.boxes.tolist(), picture.counted, strict=True)
    return [Detection(classes[label] + " (ignored)" * (not counts), None, tuple(box)) for label, box, counts in rows]
