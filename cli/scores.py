"""Prints scores, for people."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..messages import counted, figure
from .tables import print_table, show

if TYPE_CHECKING:
    from ..api.training import TrainingResult

NUMBER_ROWS = (("AP", "AP50", "AP75", "APs", "APm", "APl"), ("AR1", "AR10", "AR100", "ARs", "ARm", "ARl"))
TITLES = {"top1": "top-1", "top5": "top-5", "mean_AP": "mean AP", "median_km": "median km", "accuracy": "accuracy"}
COLUMNS = ("boxes", "pictures", "positives", "AP50", "accuracy", "AP")
NOT_SCORES = ("name", "baseline", "test", "training_seconds")
# Of more, only the weakest are printed.
MOST_ROWS, WEAKEST = 100, 15


def show_training(result: TrainingResult) -> None:
    show_scores(result.metrics)
    show("", *result.remarks, sep="\n")
    show(f"Model:        {result.model}\nReport:       {result.report}\nPredictions:  {result.predictions}")
    if result.metrics["demo"]:
        show("This was a demo. To train on your own pictures, add --data FOLDER, or for multitask a TOML file.")


def show_scores(scores: dict[str, Any]) -> None:
    for name, part in scores.get("heads", {"": scores}).items():
        show(f"\nHead {name}" if name else "")
        _print_each(part)
        for split in filter(None, (part, part.get("test"))):
            _print_boxes(split) if "AP75" in split else _print_headline(split)
        if "teacher" in part:
            _print_comparison(part)


def _print_each(scores: dict[str, Any]) -> None:
    each = scores.get("per_class") or scores.get("per_attribute") or {}
    keys = [key for key in COLUMNS if key in next(iter(each.values()), {})]
    shown = [name for name, row in each.items() if row[keys[0]]]
    title = "attribute" if "per_attribute" in scores else "class"
    if len(shown) > MOST_ROWS:
        shown, title = sorted(shown, key=lambda name: each[name][keys[-1]])[:WEAKEST], f"weakest of {len(shown):,}"
    if shown:
        rows = [[name, each[name][keys[0]], *(figure(each[name][key]) for key in keys[1:])] for name in shown]
        print_table([title, *keys], rows)


def _place(scores: dict[str, Any]) -> str:
    against = f", against {scores['scored_against']}" if "scored_against" in scores else ""
    return f"{scores.get('split', 'results')}, {counted(scores['pictures'], 'picture')}{against}"


def _print_headline(scores: dict[str, Any]) -> None:
    if "baseline" not in scores:
        return
    baseline = scores["baseline"] or {}
    keys = [key for key in baseline or scores if key not in NOT_SCORES and isinstance(scores[key], float | None)]
    parts = ("this model", scores), (baseline.get("name"), baseline)
    rows = [[name, *(figure(part[key]) for key in keys)] for name, part in parts if part]
    show()
    print_table([_place(scores), *(TITLES.get(key, key.replace("_", " ")) for key in keys)], rows)
    if rate := scores.get("false_accept_rate"):
        show(f"True accepts at a false-accept rate of {rate:g}: {figure(scores['true_accept_rate'])}")


def _print_boxes(scores: dict[str, Any]) -> None:
    baseline = f" (a constant guess: {figure(scores['baseline']['AP'])})" if scores.get("baseline") else ""
    show(f"\n{_place(scores)}: COCO mAP {figure(scores['AP'])}{baseline}")
    for names in NUMBER_ROWS:
        show("", *(f"{name:>5} {figure(scores[name]):<5}" for name in names), sep="  ")
    if "threshold" in scores:
        precision, recall = figure(scores["precision"]), figure(scores["recall"])
        show(f"  At score {scores['threshold']:.2f} and IoU 0.5: precision {precision}, recall {recall}")


def _print_comparison(scores: dict[str, Any]) -> None:
    from ..tasks.distillation.comparison import side_by_side

    show()
    print_table(*side_by_side(scores))
    show(f"Agreement with the teacher on held-out pictures: {figure(scores['agreement'])}")
