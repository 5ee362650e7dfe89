"""Copies a detection set with our splits into COCO's layout, for tools that cannot read its own."""

import argparse
import json
import shutil
from pathlib import Path

import common  # noqa: F401

from mobilenets.datasets.labels.boxes import BOXES
from mobilenets.datasets.reading import read_labels
from mobilenets.datasets.splits import with_validation
from mobilenets.options import DataOptions

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("out", type=Path)
options = parser.parse_args()
dataset = with_validation(read_labels(options.data, BOXES, DataOptions()))
categories = [{"id": number, "name": name} for number, name in enumerate(dataset.classes, start=1)]
for split, examples in dataset.splits.items():
    (folder := options.out / split).mkdir(parents=True)
    images, annotations = [], []
    for number, (file, own) in enumerate(examples, start=1):
        name = shutil.copyfile(file, folder / f"{number}-{Path(file).name}").name
        images.append({"id": number, "file_name": name, "width": own.size[0], "height": own.size[1]})
        for (left, top, right, bottom), label, counted in zip(own.boxes.tolist(), own.labels, own.counted, strict=True):
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": int(label) + 1}
            annotations.append(ids | {"bbox": [left, top, right - left, bottom - top], "iscrowd": int(not counted)})
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "_annotations.coco.json").write_text(json.dumps(content))
