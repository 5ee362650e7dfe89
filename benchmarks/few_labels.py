"""Students from names, from a few examples, and from all labels with a teacher."""

import argparse
import random
import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from common import machine, row, trained

CASES = {
    "flowers-names": ("flowers", "names"),
    "flowers-examples": ("flowers", 3),
    "flowers-labels": ("flowers", "labels"),
    "trashnet-examples": ("trashnet", 5),
    "trashnet-labels": ("trashnet", "labels"),
    "raccoon-name": ("raccoon", "name"),
}
parser = argparse.ArgumentParser(description=__doc__)
for name in ("flowers", "trashnet", "raccoon"):
    parser.add_argument(name, type=Path)
parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
parser.add_argument("--minutes", type=float, default=5)
options = parser.parse_args()


def run(data: Path, given: str | int, seed: int) -> dict:
    """The data's own labels only score, except where they are `given`. The seed also draws the examples."""
    flags = ["--data", data, "--minutes", options.minutes, "--seed", seed]
    if given == "name":
        return trained("distill", "--teacher", "owl", "--classes", "raccoon", *flags)
    if given == "labels":
        return trained("classify", "--teacher", "siglip", *flags)
    folders = sorted(path for path in (data / "train").iterdir() if path.is_dir())
    if given == "names":
        return trained("distill", "--teacher", "siglip", "--classes", ",".join(own.name for own in folders), *flags)
    with TemporaryDirectory() as few:
        for folder in folders:
            Path(few, folder.name).mkdir()
            for file in random.Random(seed).sample(sorted(folder.iterdir()), given):
                shutil.copy(file, Path(few, folder.name))
        return trained("distill", "--teacher", "siglip", "--examples", few, *flags)


print(machine())
row("case", "seed", "teacher", "student")
for case in options.cases:
    (name, given), scores = CASES[case], []
    for seed in options.seeds:
        metrics, key = run(getattr(options, name), given, seed), "AP" if given == "name" else "top1"
        scores.append(metrics[key])
        row(case, seed, metrics.get("teacher", {}).get(key, ""), metrics[key])
    row(case, "median", "", statistics.median(scores))
