"""Copies a detection set with our splits into COCO's layout, for tools that cannot read its own."""

import argparse
import shutil
from pathlib import Path

import common  # noqa: F401

from mobilenets.datasets.dataset import examples_of
from mobilenets.datasets.labels.boxes import BOXES
from mobilenets.datasets.reading import read_labels
from mobilenets.datasets.saving import as_coco
from mobilenets.datasets.splits import with_validation
from mobilenets.options import DataOptions

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("out", type=Path)
options = parser.parse_args()
dataset = with_validation(read_labels(options.data, BOXES, DataOptions()))
for split, examples in dataset.splits.items():
    (folder := options.out / split).mkdir(parents=True)
    numbered = enumerate(examples.files, start=1)
    copies = [str(shutil.copyfile(file, folder / f"{number}-{Path(file).name}")) for number, file in numbered]
    content = as_coco(examples_of(copies, examples.labels), dataset.class_ids, folder)
    (folder / "_annotations.coco.json").write_bytes(content)
