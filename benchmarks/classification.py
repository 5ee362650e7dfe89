"""Top-1 against time, beside a plain timm fine-tune and a linear classifier on frozen features."""

import argparse
import math
import time
from pathlib import Path
from statistics import median

from common import in_new_process, machine, row, trained

PEER, BATCH = "mobilenetv3_large_100.ra_in1k", 32


def peer_parts(data: Path, classes: bool, augment: bool):
    import timm
    from torch.utils.data import DataLoader
    from torchvision.datasets import ImageFolder

    count = sum(path.is_dir() for path in (data / "train").iterdir())
    model = timm.create_model(PEER, pretrained=True, num_classes=count * classes)
    settings = timm.data.resolve_model_data_config(model)

    def loader(split: str, training: bool):
        transform = timm.data.create_transform(**settings, is_training=training)
        return DataLoader(ImageFolder(data / split, transform), BATCH, shuffle=training, drop_last=training)

    return model, loader("train", augment), loader("val", False)


def outputs(model, loader):
    import torch

    with torch.no_grad():
        return (torch.cat(parts) for parts in zip(*((model.eval()(x), y) for x, y in loader), strict=True))


def fine_tune(data: Path, seconds: float, lr: float) -> tuple[float, float]:
    import torch

    model, training, validation = peer_parts(data, classes=True, augment=True)
    optimizer, began = torch.optim.AdamW(model.parameters(), lr), time.monotonic()
    while time.monotonic() - began < seconds:
        for pixels, labels in training:
            if (progress := (time.monotonic() - began) / seconds) >= 1:
                break
            optimizer.param_groups[0]["lr"] = lr * (1 + math.cos(math.pi * progress)) / 2
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(pixels), labels).backward()
            optimizer.step()
    taken = time.monotonic() - began
    logits, labels = outputs(model, validation)
    return taken, (logits.argmax(1) == labels).float().mean().item()


def linear(data: Path) -> tuple[float, float]:
    from sklearn.linear_model import LogisticRegression

    model, training, validation = peer_parts(data, classes=False, augment=False)
    began = time.monotonic()
    classifier = LogisticRegression(max_iter=1000).fit(*outputs(model, training))
    return time.monotonic() - began, classifier.score(*outputs(model, validation))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="train/ and val/, each with a folder a class")
    parser.add_argument("--seconds", type=float, nargs="+", default=[30, 120])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer-lr", type=float, default=1e-3)
    options = parser.parse_args()
    print(machine())
    row("method", "seconds", "val top-1")
    for name, (seconds, top1) in {
        "linear classifier on frozen features": in_new_process(linear, options.data),
        "timm fine-tune": in_new_process(fine_tune, options.data, max(options.seconds), options.peer_lr),
    }.items():
        row(name, round(seconds), top1)
    for seconds in options.seconds:
        arguments = ["--data", options.data, "--minutes", seconds / 60]
        runs = [trained("classify", *arguments, "--seed", seed) for seed in range(options.seeds)]
        row("classify", round(seconds), median(run["top1"] for run in runs), [run["candidates"] for run in runs])
