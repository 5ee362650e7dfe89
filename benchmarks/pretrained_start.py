"""The default detector beside another checkout's, which gets twice the time, and then both for five minutes.

The two take turns. Finished trials are kept in the output folder, so a stopped benchmark goes on where it was.
"""

import argparse
import json
from pathlib import Path
from statistics import median

from common import RUN, machine, row, trained

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("other", type=Path, help="the other checkout")
parser.add_argument("data", type=Path, nargs="+")
parser.add_argument("--out", type=Path, default=Path("runs/pretrained-start"))
parser.add_argument("--pairs", nargs="+", default=["60:120", "300:300"], help="our seconds and the other's")
parser.add_argument("--seeds", type=int, default=3)
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)
SIDES = {"ours": RUN, "other": options.other / RUN.name}


def trial(data: Path, side: str, seconds: str, seed: int) -> dict:
    path = options.out / f"{data.name}-{side}-{seconds}s-seed{seed}.json"
    if not path.exists():
        flags = "--data", data, "--minutes", float(seconds) / 60, "--seed", seed
        path.write_text(json.dumps(trained("detect", *flags, run=SIDES[side])))
    return json.loads(path.read_text())


print(machine())
row("set", "side", "seconds", "validation AP", "its seeds", "test AP")
for pair in options.pairs:
    sides = list(zip(SIDES, pair.split(":"), strict=True))
    for data in options.data:
        rounds = [[trial(data, *side, seed) for side in sides] for seed in range(options.seeds)]
        for side, trials in zip(sides, zip(*rounds, strict=True), strict=True):
            scores, tests = [own["AP"] for own in trials], [own["test"]["AP"] for own in trials if own["test"]]
            spread = f"{min(scores):.3f} to {max(scores):.3f}"
            row(data.name, *side, median(scores), spread, median(tests) if tests else "")
