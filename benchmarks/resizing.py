"""A model's validation score when its pictures are resized as apps do it, from the fully decoded file."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from common import row
from PIL import Image

import mobilenets
from mobilenets.inference import network
from mobilenets.inference.pictures import network_input, read_picture

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pairs", type=Path, nargs="+", metavar="MODEL DATA")
options = parser.parse_args()


def by(resize):
    def resized(source, size, *_):
        picture, first_size = read_picture(source)
        return np.asarray(resize(picture, size)), first_size

    return resized


WAYS = {
    "ours": network_input,
    "antialiased": by(lambda picture, size: picture.resize(size, Image.Resampling.BILINEAR)),
    "OpenCV's bilinear": by(lambda picture, size: cv2.resize(np.asarray(picture), size)),
    "nearest": by(lambda picture, size: picture.resize(size, Image.Resampling.NEAREST)),
}
row("model", *WAYS)
for model, data in zip(options.pairs[::2], options.pairs[1::2], strict=True):
    scores = []
    for network.network_input in WAYS.values():
        metrics = mobilenets.evaluate(model, data=data)
        scores.append(metrics.get("AP") or metrics["top1"])
    row(model, *scores)
