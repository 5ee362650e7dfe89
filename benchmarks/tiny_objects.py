"""`detect` with default flags on generated 12-megapixel photos whose objects are about 20 pixels across."""

import argparse
import csv
import resource
import time
from pathlib import Path

import numpy as np
from common import machine, mobilenets, row
from PIL import Image

from mobilenets.datasets.demo.shapes import SHAPES, draw_shape

SIZE, COUNTS = (4000, 3000), {"train": 80, "val": 20}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="for the data, which is made once, and the run")
parser.add_argument("--minutes", type=float, default=5)
options, flags = parser.parse_known_args()


def ground(random: np.random.Generator) -> Image.Image:
    """Blotches of several sizes, down to those of the objects."""
    layers = (
        random.integers(256, size=(SIZE[1] // step, SIZE[0] // step, 3), dtype=np.uint8) for step in (500, 60, 12)
    )
    first, *others = (Image.fromarray(layer).resize(SIZE, Image.Resampling.BILINEAR) for layer in layers)
    for layer in others:
        first = Image.blend(first, layer, 0.3)
    return first.point(lambda value: 0.7 * value)


def write_set(root: Path) -> None:
    random, rows = np.random.default_rng(0), [["file", "split", "class", "xmin", "ymin", "xmax", "ymax"]]
    root.mkdir(parents=True)
    for number, split in enumerate(split for split, count in COUNTS.items() for _ in range(count)):
        photo = ground(random)
        for shape in random.choice(list(SHAPES), random.integers(5, 25)):
            points, _ = draw_shape(
                photo, shape, random.uniform(20, np.subtract(SIZE, 20)), random.uniform(9, 13), random
            )
            rows.append([f"{number}.jpg", split, shape, *points.min(0), *points.max(0) + 1])
        photo.save(root / f"{number}.jpg", quality=90)
    with (root / "boxes.csv").open("w", newline="") as table:
        csv.writer(table).writerows(rows)


data, run = options.folder / "data", options.folder / "run"
if not data.exists():
    write_set(data)
print(machine())
began = time.monotonic()
metrics = mobilenets("detect", "--data", data, "--minutes", options.minutes, "--out", run, "--overwrite", *flags)
seconds, peak = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
row("AP50", "AP", "precision", "recall", "whole command, s", "peak memory, GB")
row(*(metrics[name] for name in ("AP50", "AP", "precision", "recall")), round(seconds), peak)
exported = mobilenets("export", run / "model.pt", "--overwrite")["file"]
row("evaluate", "AP50", "seconds")
for model in (run / "model.pt", exported):
    began = time.monotonic()
    row(Path(model).name, mobilenets("evaluate", model, "--data", data)["AP50"], time.monotonic() - began)
