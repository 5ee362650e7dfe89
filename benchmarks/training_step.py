"""Pictures a second through one full training step of MobileNet V1: stock PyTorch beside our engine's loop.

Both sides train every layer of the same classifier at the same batch size: forward, loss, backward and update.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import in_new_process, machine

RESOLUTION, CLASSES, WARM_STEPS = 224, 1000, 2


def pictures_a_second(step_starts: list[float], batch_size: int) -> float:
    timed = step_starts[WARM_STEPS:]
    return batch_size * (len(timed) - 1) / (timed[-1] - timed[0])


def stock(batch_size: int, steps: int, device: str) -> float:
    import timm
    import torch

    model = timm.create_model("mobilenetv1_100", num_classes=CLASSES).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    pixels, labels = torch.randn(batch_size, 3, RESOLUTION, RESOLUTION), torch.randint(CLASSES, (batch_size,))
    starts = []
    for _ in range(steps):
        starts.append(time.perf_counter())
        loss = torch.nn.functional.cross_entropy(model(pixels.to(device)), labels.to(device))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
    return pictures_a_second(starts, batch_size)


def ours(batch_size: int, steps: int, device: str, precision: str, as_command: bool) -> float:
    from mobilenets.cli.process import prepare_process

    if as_command:
        prepare_process()
    import torch

    from mobilenets.backbone.build import build_backbone
    from mobilenets.backbone.contract import BackboneSpec
    from mobilenets.engine.loop import train
    from mobilenets.engine.model import Model
    from mobilenets.engine.plan import Plan, Targets
    from mobilenets.engine.recipe import Recipe
    from mobilenets.engine.run_folder import Run
    from mobilenets.options import TrainOptions
    from mobilenets.sizes import Size
    from mobilenets.tasks.classification.head import ClassifierHead
    from mobilenets.tasks.linear.head import PUBLISHED

    model = Model(build_backbone(BackboneSpec("v1")), Size.of(RESOLUTION))
    model.set_head("classify", ClassifierHead(model.backbone, list(map(str, range(CLASSES))), **PUBLISHED._asdict()))
    pixels = torch.randint(256, (batch_size, RESOLUTION, RESOLUTION, 3), dtype=torch.uint8)
    labels, starts = torch.randint(CLASSES, (batch_size,)), []

    class OneBatch(Targets):
        def batch(self, *_):
            return pixels, labels

        def losses(self, model, batch):
            starts.append(time.perf_counter())
            logits = model.head("classify")(model.backbone(batch[0]))
            return {"class": torch.nn.functional.cross_entropy(logits, batch[1])}

        def validate(self, _):
            return {}

    recipe = Recipe("muon", 1e-3, batch_size, 0.05, epochs=steps, precision=precision)
    with TemporaryDirectory() as folder:
        (run := Run(Path(folder), TrainOptions())).start("", "")
        train(model.to(device), Plan(recipe, range(batch_size), OneBatch(), OneBatch()), run)
    return pictures_a_second(starts[:steps], batch_size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    shared = options.batch_size, options.steps, options.device
    speeds = {
        "stock PyTorch, float32": in_new_process(stock, *shared),
        "command line, `--precision float32`": in_new_process(ours, *shared, "float32", True),
        "command line": in_new_process(ours, *shared, "auto", True),
        "Python API, no process-wide settings": in_new_process(ours, *shared, "auto", False),
    }
    print(f"{machine()}, batch {options.batch_size}.\n\n| step | pictures a second | ratio |\n| --- | --- | --- |")
    for name, speed in speeds.items():
        print(f"| {name} | {speed:.1f} | {speed / next(iter(speeds.values())):.1f}x |")


if __name__ == "__main__":
    main()
