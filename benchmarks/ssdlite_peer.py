"""The peer: torchvision's SSDlite320 on MobileNetV3-Large, trained in a plain loop from timm's ImageNet weights."""

import copy
import itertools
import math
import time
from functools import cache, partial
from pathlib import Path
from unittest import mock

import common  # noqa: F401 - loads the checkout as `mobilenets`
import timm
import torch
from torchvision import models, tv_tensors
from torchvision.io import ImageReadMode, decode_image
from torchvision.models.detection import ssdlite
from torchvision.transforms import v2

from mobilenets.datasets.boxes import BoxLabels
from mobilenets.datasets.dataset import DataSet
from mobilenets.datasets.labels.boxes import BOXES
from mobilenets.datasets.reading import read_labels
from mobilenets.datasets.splits import with_validation
from mobilenets.inference.description import HeadDescription
from mobilenets.inference.overlaps import Boxes
from mobilenets.options import DataOptions
from mobilenets.tasks.detection.scoring import BoxFindings

BATCH_SIZE = 8
WARM_UP = 0.03
CURVE_POINTS = (0.2, 0.5)
AUGMENT = v2.Compose([v2.RandomIoUCrop(), v2.RandomHorizontalFlip(), v2.SanitizeBoundingBoxes()])


def build(classes: int) -> torch.nn.Module:
    pretrained = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True)
    backbone = models.mobilenet_v3_large(norm_layer=partial(torch.nn.BatchNorm2d, momentum=0.03))
    pairs = zip(backbone.state_dict().items(), pretrained.state_dict().values(), strict=True)
    backbone.load_state_dict({name: theirs.reshape(ours.shape) for (name, ours), theirs in pairs})
    # torchvision's own builder, handed this backbone in place of its download.
    with mock.patch.object(ssdlite, "mobilenet_v3_large", return_value=backbone):
        return ssdlite.ssdlite320_mobilenet_v3_large(
            weights_backbone="DEFAULT",
            num_classes=classes + 1,
            image_mean=pretrained.pretrained_cfg["mean"],
            image_std=pretrained.pretrained_cfg["std"],
            detections_per_img=100,
        )


@cache
def decoded(path: str) -> torch.Tensor:
    return decode_image(path, ImageReadMode.RGB)


def example(file: str, picture: BoxLabels) -> tuple[torch.Tensor, dict]:
    image = decoded(file)
    boxes = tv_tensors.BoundingBoxes(
        picture.boxes[picture.counted], format="XYXY", canvas_size=image.shape[1:], dtype=torch.float32
    )
    target = {"boxes": boxes, "labels": torch.from_numpy(picture.labels[picture.counted]) + 1}
    if len(boxes):
        image, target = AUGMENT(image, target)
    return image / 255, target


def train_peer(data: Path, seconds: float, lr: float, seed: int) -> dict:
    torch.manual_seed(seed)
    dataset = with_validation(read_labels(data, BOXES, DataOptions()))
    model = build(len(dataset.classes)).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr)
    pictures = list(dataset.splits["train"])
    order = itertools.chain.from_iterable(torch.randperm(len(pictures)).tolist() for _ in itertools.count())
    snapshots, steps, began = [], 0, time.monotonic()
    while (progress := (time.monotonic() - began) / seconds) < 1:
        if len(snapshots) < sum(progress >= point for point in CURVE_POINTS):
            snapshots.append((progress * seconds, copy.deepcopy(model)))
        optimizer.param_groups[0]["lr"] = lr * min(0.1 + progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
        images, targets = zip(
            *(example(*pictures[index]) for index in itertools.islice(order, BATCH_SIZE)), strict=True
        )
        sum(model(list(images), list(targets)).values()).backward()
        optimizer.step()
        optimizer.zero_grad()
        steps += 1
    snapshots.append((time.monotonic() - began, model))
    curve = [(at, score(snapshot, dataset, "val")) for at, snapshot in snapshots]
    test = score(model, dataset, "test") if "test" in dataset.splits else None
    return {"val": curve[-1][1], "test": test, "curve": curve, "epochs": steps * BATCH_SIZE / len(pictures)}


@torch.inference_mode()
def score(model: torch.nn.Module, dataset: DataSet, split: str) -> float:
    pictures = dataset.splits[split]
    outputs = (model.eval()([decoded(file) / 255])[0] for file in pictures.files)
    found = [Boxes(out["boxes"].numpy(), out["scores"].numpy(), out["labels"].numpy() - 1) for out in outputs]
    return BoxFindings(HeadDescription("detect", dataset.classes), dataset, split, pictures, found).headline()["AP"]
