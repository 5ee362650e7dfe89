"""Heads trained together beside each trained alone for its share of the time, and one file beside three."""

import argparse
import tomllib
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import machine, median_ms, mobilenets, row

from mobilenets import load
from mobilenets.tasks.registry import task_named

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", type=Path, help="a multitask file whose heads have only a task and data")
parser.add_argument("photo", type=Path)
parser.add_argument("--minutes", type=float, default=3)
parser.add_argument("--resolution", type=int, default=224)
parser.add_argument("--seeds", type=int, default=3)
options = parser.parse_args()
print(machine())
heads = tomllib.loads(options.file.read_text())["heads"]
scores = {name: ([], []) for name in heads}

with TemporaryDirectory() as folder:
    for seed in range(options.seeds):
        shared = ["--backbone", "v4-small", "--resolution", options.resolution, "--seed", seed, "--overwrite"]
        joint = mobilenets("multitask", options.file, *shared, "--minutes", options.minutes, "--out", f"{folder}/all")
        for name, head in heads.items():
            own = ["--data", options.file.parent / head["data"], "--minutes", options.minutes / len(heads)]
            alone = mobilenets(head["task"], *shared, *own, "--out", f"{folder}/head-{name}")
            for column, run in zip(scores[name], (joint["heads"][name], alone), strict=True):
                column.append(round(run[task_named(head["task"]).metrics[0]], 3))
        print(f"After seed {seed}: {scores}", flush=True)
    row("head", "together", "alone", "difference")
    for name, (together, alone) in scores.items():
        row(name, median(together), median(alone), median(together) - median(alone))
    runs = ["all", *(f"head-{name}" for name in heads)]
    one, *three = (Path(mobilenets("export", f"{folder}/{run}/model.pt")["file"]) for run in runs)
    combined, separate = load(one), list(map(load, three))
    times = median_ms(
        {"one": lambda: combined(options.photo), "three": lambda: [model(options.photo) for model in separate]}
    )
    sizes = {"one": one.stat().st_size / 1e6, "three": sum(file.stat().st_size for file in three) / 1e6}
    row("", "one file", "separate files", "ratio")
    for name, figures in (("ms from the JPEG file", times), ("MB", sizes)):
        row(name, *figures.values(), figures["three"] / figures["one"])
