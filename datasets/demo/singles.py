"""The demo sets: one coloured shape a picture, labelled by its kind, by a city for each kind, or by its looks."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ImageDraw

from .shapes import SHAPES, draw_shape, mottled

SIDE = 128
SIZES = {"train": 800, "val": 120, "test": 120}
CITIES = {"circle": (48.86, 2.35), "square": (-33.92, 18.42), "triangle": (40.71, -74.01), "star": (-16.8, 179.98)}
# As with flowers, colour is a strong hint and no proof.
USUAL_COLOURS = {"circle": (220, 80, 80), "square": (80, 220, 80), "triangle": (90, 110, 220), "star": (220, 220, 70)}
USUAL_SHARE = 0.85
SCATTER_DEGREES = 0.2


class Drawn(NamedTuple):
    file: str
    split: str
    shape: str
    looks: dict[str, bool]


def write_class_demo(root: Path, sizes: dict[str, int] = SIZES) -> None:
    for _ in _draw(root, sizes, "{split}/{shape}/{number:04}.jpg"):
        pass


def write_place_demo(root: Path, sizes: dict[str, int] = SIZES) -> None:
    random, rows = np.random.default_rng(0), []
    for drawn in _draw(root, sizes):
        lat, lon = random.normal(CITIES[drawn.shape], SCATTER_DEGREES)
        lon = (lon + 180) % 360 - 180
        rows.append({"file": drawn.file, "lat": round(lat, 5), "lon": round(lon, 5), "split": drawn.split})
    _write_table(root / "photos.csv", rows)


def write_attribute_demo(root: Path, sizes: dict[str, int] = SIZES) -> None:
    rows = [
        {"file": drawn.file, "split": drawn.split} | {name: int(value) for name, value in drawn.looks.items()}
        for drawn in _draw(root, sizes)
    ]
    _write_table(root / "attributes.csv", rows)


def _draw(root: Path, sizes: dict[str, int], pattern: str = "pictures/{split}{number:04}.jpg") -> Iterator[Drawn]:
    for seed, (split, count) in enumerate(sizes.items()):
        random = np.random.default_rng([seed, 1])
        for number in range(count):
            picture, shape = mottled(random, SIDE), list(SHAPES)[number % len(SHAPES)]
            large, dotted = random.random(2) < (0.5, 0.3)
            radius = random.uniform(*((0.36, 0.42) if large else (0.22, 0.27))) * SIDE
            centre = SIDE / 2 + random.uniform(-0.07, 0.07, 2) * SIDE
            usual = USUAL_COLOURS[shape] + random.integers(-35, 35, 3) if random.random() < USUAL_SHARE else None
            _, colour = draw_shape(picture, shape, centre, radius, random, usual)
            if dotted:
                ImageDraw.Draw(picture).circle(centre.tolist(), radius / 5, fill="black")
            file = pattern.format(split=split, shape=shape, number=number)
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            picture.save(root / file, quality=90)
            looks = {"round": shape == "circle", "spiky": shape == "star", "large": large, "dotted": dotted}
            yield Drawn(file, split, shape, looks | {"reddish": colour.argmax() == 0})


def _write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
