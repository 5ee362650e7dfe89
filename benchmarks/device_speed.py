"""Our INT8 files beside another checkout's float files, and beside a peer's, from a JPEG or a video to answers."""

import argparse
import importlib.util
import sys
from collections import deque
from pathlib import Path

import cv2
import numpy as np
from common import RUN, machine, median_ms, mobilenets, row
from PIL import Image

import mobilenets as ours
from mobilenets.inference.runtimes import onnx_runtime
from mobilenets.inference.video import read_frames

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("other", type=Path, help="a checkout of commit 1f60b25")
parser.add_argument("folder", type=Path, help="for the models, which are trained once")
parser.add_argument("--detect", type=Path, nargs="*", default=[], metavar="SET")
parser.add_argument("--classify", type=Path, nargs="*", default=[], metavar="SET")
parser.add_argument("--backbones", nargs="+", default=["v3-large", "v4-small"], help="of our classifiers")
parser.add_argument("--video", type=Path)
parser.add_argument("--peer", type=Path, help="an ONNX detector with one input of fixed size, such as YOLO26n")
parser.add_argument("--minutes", type=float, default=1)
options = parser.parse_args()


def other_package():
    spec = importlib.util.spec_from_file_location("other", options.other / "__init__.py")
    sys.modules["other"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def exported(task: str, data: Path, run: Path, side: str, int8: bool, *flags: str) -> tuple[Path, float]:
    """The file and its validation score."""
    folder = options.folder / f"{data.name}-{side}"
    if not (model := folder / "model.pt").exists():
        mobilenets(task, "--data", data, "--minutes", options.minutes, "--out", folder, "--overwrite", *flags, run=run)
    if not (file := folder / f"model{'-int8' * int8}.onnx").exists():
        mobilenets("export", model, *["--int8", "--data", data, "--tolerance", 1] * int8, run=run)
    return file, mobilenets("evaluate", file, "--data", data, run=run)["AP" if task == "detect" else "top1"]


def peer_call(photo: str):
    """Its boxes are not decoded, so any real call takes longer."""
    session = onnx_runtime().InferenceSession(options.peer)
    given = session.get_inputs()[0]

    def call():
        picture, (height, width) = cv2.imread(photo), given.shape[2:]
        scale = min(height / picture.shape[0], width / picture.shape[1])
        small = cv2.resize(picture, None, fx=scale, fy=scale)
        padded = cv2.copyMakeBorder(small, 0, height - len(small), 0, width - small.shape[1], cv2.BORDER_CONSTANT)
        return session.run(None, {given.name: cv2.dnn.blobFromImage(padded, 1 / 255, swapRB=True)})

    return call


def compare(work: str, calls: dict, scores: dict, count: int = 1, **timing) -> None:
    times = median_ms(calls, **timing)
    for name, taken in times.items():
        row(work, name, scores.get(name, ""), f"{taken / count:.2f}", f"{taken / times['INT8']:.2f}")


def measure(task: str, data: Path, backbone: str = "") -> None:
    sides = {"other, float": (other, options.other / "run.py", "other"), "float": (ours, RUN, f"ours{backbone}")}
    sides["INT8"], files, scores = sides["float"], {}, {}
    for name, (_, run, side) in sides.items():
        flags = ("--backbone", backbone) if backbone and run == RUN else ()
        files[name], scores[name] = exported(task, data, run, side, name == "INT8", *flags)
    photo = str(options.folder / "photo.jpg")
    Image.open(min(data.rglob("*.jpg"))).convert("RGB").resize((640, 480)).save(photo, quality=90)
    models = {name: sides[name][0].load(file) for name, file in files.items()}
    calls = {name: lambda model=model: model(photo) for name, model in models.items()}
    peers = {"peer": peer_call(photo)} if options.peer and task == "detect" else {}
    compare(f"{data.name} {backbone}, a JPEG", calls | peers, scores)
    if options.video and task == "detect":
        frames = [np.array(frame.pixels) for frame in read_frames(options.video)]
        calls = {name: lambda model=model: deque(model.stream(frames), 0) for name, model in models.items()}
        compare(f"{data.name}, decoded frames", calls, {}, len(frames), seconds=0.1, rounds=2)
        calls = {name: lambda name=name: list(sides[name][0].predict(files[name], options.video)) for name in files}
        compare(f"{data.name}, the video file", calls, {}, len(frames), seconds=0.1, rounds=2)


other = other_package()
print(machine())
row("work", "file", "validation score", "ms", "times as long as INT8")
for data in options.detect:
    measure("detect", data)
for data in options.classify:
    for backbone in options.backbones:
        measure("classify", data, backbone)
