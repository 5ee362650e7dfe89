"""Students of an attribute teacher: kept teacher outputs beside a plain loop, or the paper's V1 table."""

import argparse
from pathlib import Path

from common import machine, row, trained

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("teacher", type=Path)
parser.add_argument("data", type=Path)
parser.add_argument("--minutes", type=float, default=5)
parser.add_argument("--v1", type=Path, nargs="+", help="V1 weights, one for each width of the table")
parser.add_argument("--resolutions", type=int, nargs="+", default=[224, 128])
options = parser.parse_args()
print(machine())
data = ["--data", options.data]

if options.v1:
    row("weights", "px", "M mult-adds", "distilled", "trained on labels")
    for weights in options.v1:
        for resolution in options.resolutions:
            model = [*data, "--weights", weights, "--resolution", resolution, "--minutes", options.minutes]
            student, labelled = trained("distill", "--teacher", options.teacher, *model), trained("attributes", *model)
            row(
                weights.name,
                resolution,
                round(student["student"]["mult_adds"] / 1e6),
                student["mean_AP"],
                labelled["mean_AP"],
            )
else:
    row("loop", "minutes", "val mean AP", "the teacher's", "agreement", "share of its mult-adds")
    for name, share, flags in (("plain", 1, ["--views", 0]), ("default", 0.5, [])):
        run = trained("distill", "--teacher", options.teacher, *data, "--minutes", share * options.minutes, *flags)
        cost = run["student"]["mult_adds"] / run["teacher"]["mult_adds"]
        row(name, f"{share * options.minutes:g}", run["mean_AP"], run["teacher"]["mean_AP"], run["agreement"], cost)
