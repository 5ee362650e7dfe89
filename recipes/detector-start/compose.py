"""Adds sheets of several photos, for small and many objects, and writes classes.json and objects.json as COCO."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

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


def as_coco(folder: Path, splits: dict[str, Photos], one_class: bool) -> str:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    ids: dict[str, int] = {}
    for split, photos in splits.items():
        for file, boxes in photos.items():
            width, height = size_of(folder / file)
            images.append({"id": len(images) + 1, "file_name": file, "width": width, "height": height, "split": split})
            for label, corners, ignored in boxes:
                left, top, right, bottom = np.multiply(corners, (width, height) * 2).tolist()
                box = {"id": len(annotations) + 1, "image_id": len(images), "iscrowd": int(ignored)}
                box["category_id"] = ids.setdefault("object" if one_class else label, len(ids) + 1)
                annotations.append(box | {"bbox": np.round([left, top, right - left, bottom - top], 1).tolist()})
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    info = {"description": "Model-labelled by DETR and OWL"}
    return json.dumps({"info": info, "images": images, "annotations": annotations, "categories": categories})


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
        (folder / f"{name}.json").write_text(as_coco(folder, splits, one_class=name == "objects"))


if __name__ == "__main__":
    main()
