"""Seconds and memory up to the first training step, on generated sets of the paper's sizes and of a tenth of that."""

import argparse
import json
import os
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from common import in_new_process, machine, row
from PIL import Image

LINKS_TO_A_FILE = 20_000


def originals(root: Path, count: int) -> list[Path]:
    random, paths = np.random.default_rng(0), [root / f"{number}.jpg" for number in range(count)]
    for path in paths:
        Image.fromarray(random.integers(256, size=(24, 32, 3), dtype=np.uint8)).resize((640, 480)).save(path)
    return paths


def coco(root: Path, share: float, pictures: list[Path]) -> None:
    random = np.random.default_rng(0)
    for split, count, sources in (("train2017", 118_000, pictures[10:]), ("val2017", 5000, pictures[:10])):
        count, boxes = round(count * share), round(count * share * 860 / 118)
        (root / split).mkdir()
        images = [
            {"id": number, "file_name": f"{split}{number:012}.jpg", "width": 640, "height": 480}
            for number in range(count)
        ]
        for image in images:
            os.link(sources[image["id"] % len(sources)], root / split / image["file_name"])
        columns = (
            random.integers(count, size=boxes),
            random.integers(1, 81, boxes),
            random.uniform(5, 230, (boxes, 4)).round(2),
        )
        outline = [[123.45] * 56]  # most of the real file
        annotations = [
            {
                "id": number,
                "image_id": image,
                "category_id": label,
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": 0,
                "segmentation": outline,
            }
            for number, (image, label, box) in enumerate(zip(*(column.tolist() for column in columns), strict=True))
        ]
        categories = [{"id": number, "name": f"class {number}"} for number in range(1, 81)]
        (root / "annotations").mkdir(exist_ok=True)
        content = {"images": images, "annotations": annotations, "categories": categories}
        (root / f"annotations/instances_{split}.json").write_text(json.dumps(content))


def imagenet(root: Path, share: float, pictures: list[Path]) -> None:
    for split, count, sources in (("train", 1300, pictures[10:]), ("val", 50, pictures[:10])):
        for label in range(1000):
            (folder := root / split / f"class{label}").mkdir(parents=True)
            for number in range(round(count * share)):
                os.link(sources[(label + number) % len(sources)], f"{folder}/{label}_{number}.JPEG")


def geotags(root: Path, share: float, pictures: list[Path]) -> None:
    random, count = np.random.default_rng(0), round(5_000_000 * share)
    towns = random.uniform((-60, -175), (70, 175), (2000, 2))
    places = random.normal(towns[random.zipf(1.3, count) % len(towns)], 0.3).tolist()
    for picture in pictures:
        os.link(picture, root / picture.name)
    lines = (f"{number % len(pictures)}.jpg,{lat:.6f},{lon:.6f}\n" for number, (lat, lon) in enumerate(places))
    (root / "photos.csv").write_text("file,lat,lon\n" + "".join(lines))


def first_steps(command: str, data: Path, steps: int) -> tuple[float, float, float]:
    """Seconds to the end of the first step, and the peak memory in GB then and after the last."""
    began, marks = time.monotonic(), []
    import mobilenets
    from mobilenets.engine.stepping import Stepper

    def noted(*arguments, step=Stepper.step):
        losses = step(*arguments)
        marks.append((time.monotonic() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20))
        if len(marks) == steps:
            raise KeyboardInterrupt
        return losses

    mobilenets.prepare_process()
    with mock.patch.object(Stepper, "step", noted), TemporaryDirectory() as out:
        try:
            getattr(mobilenets, command)(data=data, out=out)
        except KeyboardInterrupt:
            return *marks[0], marks[-1][1]


SETS = {"coco": ("detect", coco), "imagenet": ("classify", imagenet), "geotags": ("geolocate", geotags)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    print(machine())
    row("set", "share of its size", "seconds to the first step", "GB then", f"GB after {options.steps} steps")
    for name in options.sets:
        for share in options.shares:
            with TemporaryDirectory() as folder:
                (command, write), data = SETS[name], Path(folder, "data")
                data.mkdir()
                in_new_process(write, data, share, originals(Path(folder), 10 + 1_300_000 // LINKS_TO_A_FILE))
                row(
                    name,
                    f"{share:g}",
                    *(f"{figure:.1f}" for figure in in_new_process(first_steps, command, data, options.steps)),
                )
