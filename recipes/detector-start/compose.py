"""Adds sheets of several photos, for small and many objects, and writes classes.json and objects.json as COCO."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mobilenets.datasets.boxes import BoxLabels
from mobilenets.datasets.dataset import examples_of, objects
from mobilenets.datasets.saving import as_coco
from mobilenets.inference.pictures import read_picture, size_of
from mobilenets.threads import in_order

# By photos a side, how many sheets there are.
SHEETS = {2: 1000, 3: 300, 5: 60}
SHEET_SIDE, LEAST_PIXELS = 420, 5
HELD_OUT_EVERY = 40
Photos = dict[str, list[Any]]


def sheet(folder: Path, name: str, photos: Photos, grid: np.ndarray) -> list[Any]:
    """Writes the photos that `grid` names as one picture, and returns its boxes."""
    side, canvas, boxes = SHEET_SIDE // len(grid), Image.new("RGB", (SHEET_SIDE, SHEET_SIDE)), []
    for (row, column), file in np.ndenumerate(grid):
        canvas.paste(read_picture(folder / file, side)[0].resize((side, side)), (column * side, row * side))
        for label, corners, ignored in photos[file]:
            placed = np.add(corners, (column, row) * 2) / len(grid)
            boxes.append((label, placed, ignored or (placed[2:] - placed[:2]).min() * SHEET_SIDE < LEAST_PIXELS))
    canvas.save(folder / name, quality=90)
    return boxes


def labels_file(folder: Path, splits: dict[str, Photos], one_class: bool) -> bytes:
    places: dict[str, int] = {}

    def labelled(file: str, boxes: list[Any]) -> BoxLabels:
        size, ignored = size_of(folder / file), np.array([box[2] for box in boxes], bool)
        corners = np.reshape([box[1] for box in boxes], (-1, 4)) * (size * 2)
        labels = np.array([places.setdefault("object" if one_class else box[0], len(places)) for box in boxes], int)
        areas = (corners[:, 2:] - corners[:, :2]).prod(1)
        return BoxLabels(file, size, corners, labels, ignored, np.zeros_like(ignored), areas, ())

    photos = [photo for part in splits.values() for photo in part.items()]
    examples = examples_of([str(folder / file) for file, _ in photos], objects(labelled(*photo) for photo in photos))
    ids = {name: place + 1 for name, place in places.items()}
    parts = [split for split, part in splits.items() for _ in part]
    return as_coco(examples, ids, folder, splits=parts, description="Model-labelled by DETR and OWL")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    train: Photos = json.loads((folder / "photos.json").read_text())
    val = {file: train.pop(file) for file in list(train)[::HELD_OUT_EVERY]}
    # A box that fills its photo would be found by the sheet's seams.
    scenes = [file for file, boxes in train.items() if boxes and boxes[0][1] != [0, 0, 1, 1]]
    random = np.random.default_rng(0)
    grids = [random.choice(scenes, (side, side), replace=False) for side, count in SHEETS.items() for _ in range(count)]
    names = [f"photos/sheet{number}.jpg" for number in range(len(grids))]
    made = list(in_order(lambda own: sheet(folder, own[0], train, own[1]), zip(names, grids, strict=True)))
    splits = {"train": train | dict(zip(names, made, strict=True)), "val": val}
    for name in ("classes", "objects"):
        (folder / f"{name}.json").write_bytes(labels_file(folder, splits, one_class=name == "objects"))


if __name__ == "__main__":
    main()
