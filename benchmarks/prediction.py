"""From a JPEG file to the final result, beside what torchvision and timm offer."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import timm
import torch
import torchvision
from common import RUN, machine, median_ms, mobilenets, row
from PIL import Image
from torchvision.transforms.functional import to_tensor

from mobilenets import load
from mobilenets.export.graph import quietly
from mobilenets.inference.overlaps import suppress
from mobilenets.inference.runtimes import onnx_runtime


class SsdLiteNetwork(torch.nn.Module):
    """With its boxes decoded and its scores as probabilities, so that only NMS is left."""

    def __init__(self, model):
        super().__init__()
        self.model, blank = model, torch.zeros(1, 3, 320, 320)
        pictures = torchvision.models.detection.image_list.ImageList(blank, [(320, 320)])
        self.anchors = model.anchor_generator(pictures, list(model.backbone(blank).values()))[0]

    def forward(self, pixels):
        outputs = self.model.head(list(self.model.backbone(pixels).values()))
        boxes = self.model.box_coder.decode_single(outputs["bbox_regression"][0], self.anchors)
        return boxes, outputs["cls_logits"][0].softmax(1)[:, 1:]


def compare(work: str, peer, ours: dict, **timing) -> None:
    times = median_ms({"peer": peer} | ours, **timing)
    for name in ours:
        row(f"{work}, {name}", f"{times['peer']:.1f}", f"{times[name]:.1f}", f"{times['peer'] / times[name]:.1f}x")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("detector", type=Path, help="a default detector's model.pt")
parser.add_argument("data", type=Path, help="its data, for INT8")
parser.add_argument("classifier", type=Path, help="a default classifier's model.pt")
parser.add_argument("photo", type=Path, help="a picture with the detector's objects")
options = parser.parse_args()
print(machine())

with TemporaryDirectory() as folder, torch.no_grad():
    small, large = f"{folder}/small.jpg", f"{folder}/large.jpg"
    source = Image.open(options.photo).convert("RGB")
    source.resize((640, 480)).save(small, quality=90)
    # An enlarged picture is smooth, and would decode faster than a camera's.
    grain = np.random.default_rng(0).normal(0, 3, (3000, 4000, 1))
    Image.fromarray((np.asarray(source.resize((4000, 3000))) + grain).clip(0, 255).astype(np.uint8)).save(
        large, quality=90
    )
    files = {name: f"{folder}/{name}.onnx" for name in ("float", "int8", "classifier")}
    mobilenets("export", options.detector, "--out", files["float"])
    mobilenets("export", options.detector, "--out", files["int8"], "--int8", "--data", options.data)
    mobilenets("export", options.classifier, "--out", files["classifier"])
    models = {name: load(file) for name, file in (files | {"model.pt": options.detector}).items()}

    def ours(*names: str, photo: str = small) -> dict:
        return {name: lambda name=name: models[name](photo) for name in names}

    row("work", "peer, ms", "ours, ms", "ratio")
    classes = len(models["float"].description.heads["detect"].classes)
    for count in (90, classes):
        ssdlite = torchvision.models.detection.ssdlite320_mobilenet_v3_large(
            weights_backbone=None, num_classes=count + 1
        )
        ssdlite.backbone(torch.rand(4, 3, 320, 320))  # random weights need sane statistics
        with quietly():
            torch.onnx.export(
                SsdLiteNetwork(ssdlite.eval()).eval(), (torch.rand(1, 3, 320, 320),), f"{folder}/peer.onnx"
            )
        session = onnx_runtime().InferenceSession(f"{folder}/peer.onnx")

        def peer_onnx(photo: str = small, session=session):
            resized = Image.open(photo).convert("RGB").resize((320, 320), Image.Resampling.BILINEAR)
            pixels = (np.asarray(resized, np.float32) / 127.5 - 1).transpose(2, 0, 1)[None]
            return suppress(*session.run(None, {session.get_inputs()[0].name: pixels}), 0.5, 0.55)

        compare(f"detector as ONNX, SSDlite with {count} classes", peer_onnx, ours("float", "int8"))
        compare(
            f"detector, SSDlite with {count} classes",
            lambda model=ssdlite: model([to_tensor(Image.open(small))]),
            ours("model.pt"),
        )
    compare("12 megapixels", lambda: peer_onnx(large), ours("float", photo=large))

    v4 = timm.create_model("mobilenetv4_conv_small").eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(v4))
    compare(
        "timm's v4-small",
        lambda: v4(transform(Image.open(small).convert("RGB"))[None]).softmax(1).topk(5),
        ours("classifier"),
    )

    def process(*arguments: object):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    whole = {"predict": process(RUN, "predict", files["float"], small)}
    compare(
        "whole process, beside importing torch, torchvision and timm",
        process("-c", "import torch, torchvision, timm"),
        whole,
        seconds=3,
        rounds=2,
    )
