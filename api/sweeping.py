"""`profile --sweep`: the latency of every generation, width and resolution."""

import itertools
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..engine.report import as_png
from ..engine.run_folder import default_folder
from ..export.candidates import candidates
from ..export.timings import TIMINGS, Timing, timing_of, write_timings
from ..files import check_outputs, write_atomically
from ..inference.exported import ExportedNetwork
from ..messages import counted, say
from ..options import ProfileOptions
from ..tasks.models import HeadSpec

PLOT, CANDIDATES = "latency.png", "candidates"


def run_sweep(options: ProfileOptions) -> dict[str, Any]:
    head = HeadSpec.of(options)
    folder = Path(options.out or default_folder("sweep"))
    listed = sorted(candidates(options, head.task.trainer.size(head.options)[1], options.int8))
    files = [folder / CANDIDATES / candidate.file_name for candidate in listed]
    check_outputs([folder / TIMINGS, folder / PLOT, *files * options.keep_candidates], overwrite=options.overwrite)
    say(f"Exporting and timing {counted(len(listed), 'candidate')}. Keep the machine otherwise idle.")
    timings = []
    for candidate, file in zip(listed, files, strict=True):
        content = candidate.exported([head])
        timings.append(timing_of(ExportedNetwork(content, "onnx")))
        if options.keep_candidates:
            write_atomically(file, content)
    result = write_timings(folder / TIMINGS, timings)
    write_atomically(folder / PLOT, as_png(_plot(timings)))
    result["files"] += [str(folder / PLOT), *[str(folder / CANDIDATES)] * options.keep_candidates]
    return result


def _line(row: Timing) -> tuple[float, bool]:
    return row.width, row.int8


def _plot(timings: list[Timing]) -> Figure:
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for colour, (backbone, family) in enumerate(itertools.groupby(timings, lambda row: row.backbone)):
        lines = itertools.groupby(sorted(family, key=_line), _line)
        for number, ((width, int8), line) in enumerate(lines):
            costs, latencies = zip(*((row.mult_adds / 1e6, row.latency_ms) for row in line), strict=True)
            style, label = ".--" if int8 else ".-", None if number else backbone
            axes.plot(costs, latencies, style, color=f"C{colour}", linewidth=0.8, label=label)
            axes.annotate(f" {width:g}", (costs[-1], latencies[-1]), color=f"C{colour}", fontsize=8)
    title = "A line is one width, at each resolution" + "; dashed in INT8" * any(row.int8 for row in timings)
    axes.set(xscale="log", yscale="log", xlabel="M mult-adds", ylabel="ms a picture in ONNX Runtime", title=title)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25, which="both")
    axes.legend(frameon=False)
    return figure
