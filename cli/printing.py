"""Prints each command's result, for people or as JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..messages import counted, figure, say

if TYPE_CHECKING:
    from ..inference.results import Prediction, TrainingResult

NUMBER_ROWS = (("AP", "AP50", "AP75", "APs", "APm", "APl"), ("AR1", "AR10", "AR100", "ARs", "ARm", "ARl"))


def show_training(result: TrainingResult, as_json: bool) -> None:
    show_scores(result.metrics, as_json)
    if as_json:
        return
    if test := result.metrics["test"]:
        _print_headline(test)
    print("\nThe threshold was chosen on val. The weights were chosen on no split.")
    print(f"Model:        {result.model}\nReport:       {result.report}\nPredictions:  {result.predictions}")
    if result.metrics["demo"]:
        print("This was a demo. To train on your own pictures, add --data FOLDER (COCO, Pascal VOC or YOLO).")


def show_scores(scores: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
        return
    for name, part in scores.get("heads", {"": scores}).items():
        print(f"Head {name}" if name else "")
        rows = [
            [label, row["boxes"], figure(row["AP50"]), figure(row["AP"])] for label, row in part["per_class"].items()
        ]
        _print_table(["class", "boxes", "AP50", "AP"], [row for row in rows if row[1]])
        _print_headline(part)


def show_predictions(predictions: Iterable[Prediction], as_json: bool) -> int:
    """Returns the exit status."""
    failed = 0
    for prediction in predictions:
        if prediction.error:
            failed += 1
            say(f"Error: {prediction.error}")
        elif as_json:
            print(json.dumps(prediction.as_dict()), flush=True)
        else:
            counts = Counter(found.label for found in prediction.detections).most_common()
            print(f"{prediction.image}: {', '.join(f'{count} {label}' for label, count in counts) or 'nothing'}")
    if failed:
        say(f"{counted(failed, 'picture')} could not be read.")
    return int(failed > 0)


def show_profile(profile: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(profile))
        return
    print(f"{profile['backbone']} at width {profile['width']:g}, {profile['resolution']} px\n")
    rows = [
        [kind, *(f"{part[key]:,} {part[key] / profile[key]:7.2%}" for key in ("mult_adds", "parameters"))]
        for kind, part in (profile["layers"] | {"all": profile}).items()
    ]
    _print_table(["layers", "mult-adds", "parameters"], rows)
    print(f"\n{profile['mult_adds'] / 1e6:,.0f} M mult-adds, {profile['parameters'] / 1e6:.2f} M parameters.")
    print(f"{profile['latency_ms']:.1f} ms a picture in PyTorch on {counted(profile['threads'], 'CPU thread')}.")


def show_inspection(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary))
        return
    splits = summary["splits"]
    print(f"{summary['format']} detection data, {counted(len(summary['classes']), 'class')}\n")
    counts = [key for key, value in next(iter(splits.values()), {}).items() if isinstance(value, int)]
    rows = [[key.replace("_", " "), *(f"{part[key]:,}" for part in splits.values())] for key in counts]
    rows.append(["median size", *("{}x{}".format(*part["median_size"]) for part in splits.values())])
    _print_table(["", *splits], rows)
    print()
    rows = [[name, *(f"{part['classes'][name]:,}" for part in splits.values())] for name in summary["classes"]]
    _print_table(["boxes of class", *splits], rows)
    print("", *summary["findings"] or ["Nothing wrong was found."], sep="\n")


def _print_headline(scores: dict[str, Any]) -> None:
    baseline = f" (a constant guess: {figure(scores['baseline']['AP'])})" if scores.get("baseline") else ""
    place = f"{scores.get('split', 'results')}, {counted(scores['pictures'], 'picture')}"
    print(f"\n{place}: COCO mAP {figure(scores['AP'])}{baseline}")
    for names in NUMBER_ROWS:
        print("", *(f"{name:>5} {figure(scores[name]):<5}" for name in names), sep="  ")
    if "threshold" in scores:
        precision, recall = figure(scores["precision"]), figure(scores["recall"])
        print(f"  At score {scores['threshold']:.2f} and IoU 0.5: precision {precision}, recall {recall}")


def _print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = [[str(cell) for cell in row] for row in [columns, *rows]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for first, *rest in table:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="   ")
