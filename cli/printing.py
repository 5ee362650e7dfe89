"""Prints each command's result, for people or as JSON."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from ..messages import counted, figure, say
from ..sizes import Size
from .tables import print_table, show


def show_json(result: Any) -> int | None:
    if isinstance(result, Iterable) and not isinstance(result, dict):
        return _each(result, lambda prediction: json.dumps(prediction.as_dict()))
    show(json.dumps(getattr(result, "metrics", result)))
    return None


def show_predictions(predictions: Iterable[Any]) -> int:
    def line(prediction: Any) -> str:
        parts = prediction.summaries()
        place = prediction.image + ("" if prediction.frame is None else f" at {prediction.seconds:.2f} s")
        return f"{place}: " + "; ".join(f"{name}: {text}" if len(parts) > 1 else text for name, text in parts.items())

    return _each(predictions, line)


def _each(predictions: Iterable[Any], line: Callable[[Any], str]) -> int:
    """Returns the exit status."""
    failed = 0
    for prediction in predictions:
        if prediction.error:
            failed += 1
            say(f"Error: {prediction.error}")
        else:
            show(line(prediction))
    if failed:
        say(f"{counted(failed, 'input')} could not be read.")
    return int(failed > 0)


def show_export(export: dict[str, Any]) -> None:
    sides = export["trained"], export["exported"]
    rows = [
        ["size, MB", *(f"{side['bytes'] / 1e6:.2f}" for side in sides)],
        ["ms a picture", *(f"{side['latency_ms']:.1f}" for side in sides)],
    ]
    for name, head in export["heads"].items():
        prefix = f"{name} " * (len(export["heads"]) > 1)
        if head["metric"]:
            scores = figure(head["trained"]), figure(head["exported"])
            rows.append([f"{prefix}{head['metric']} on {head['split']}", *scores])
        rows.append([f"{prefix}agreement on {counted(head['pictures'], 'picture')}", "", figure(head["agreement"])])
    print_table(["", "trained, PyTorch", f"exported, {export['runtime']}"], rows)
    show("", *export["remarks"], f"Verified and written: {export['file']}", sep="\n")


def show_profile(profile: dict[str, Any]) -> None:
    if "candidates" in profile:
        rows = [
            [
                row["backbone"] + ", INT8" * row["int8"],
                f"{row['width']:g}",
                Size.of(row["resolution"]),
                f"{row['mult_adds'] / 1e6:,.0f}",
                f"{row['parameters'] / 1e6:.2f}",
                f"{row['latency_ms']:.2f}",
            ]
            for row in sorted(profile["candidates"], key=lambda row: row["latency_ms"])
        ]
        print_table(["backbone", "width", "px", "M mult-adds", "M parameters", "ms"], rows)
        threads = counted(profile["threads"], "CPU thread")
        show(f"\nIn ONNX Runtime on {threads}. Written:", *profile["files"], sep="\n  ")
        return
    show(f"{profile['backbone']} at width {profile['width']:g}, {Size.of(profile['resolution'])} px\n")
    if "layers" in profile:
        rows = [
            [kind, *(f"{part[key]:,} {part[key] / profile[key]:7.2%}" for key in ("mult_adds", "parameters"))]
            for kind, part in (profile["layers"] | {"all": profile}).items()
        ]
        print_table(["layers", "mult-adds", "parameters"], rows)
        show()
    show(f"{profile['mult_adds'] / 1e6:,.0f} M mult-adds, {profile['parameters'] / 1e6:.2f} M parameters.")
    threads = counted(profile["threads"], "CPU thread")
    show(f"{profile['latency_ms']:.1f} ms a picture in {profile['runtime']} on {threads}.")


def show_inspection(summary: dict[str, Any]) -> None:
    splits = summary["splits"]
    show(f"{summary['read']}\n")
    counts = [key for key, value in next(iter(splits.values()), {}).items() if isinstance(value, int)]
    rows = [[key.replace("_", " "), *(f"{part[key]:,}" for part in splits.values())] for key in counts]
    rows.append(["median size", *("{}x{}".format(*part["median_size"]) for part in splits.values())])
    print_table(["", *splits], rows)
    if summary["classes"]:
        show()
        rows = [[name, *(f"{part['classes'][name]:,}" for part in splits.values())] for name in summary["classes"]]
        print_table([summary["counted"], *splits], rows)
    show("", *summary["findings"] or ["Nothing wrong was found."], sep="\n")
    if summary["saved"]:
        show(f"Labels and splits written: {summary['saved']}")
