"""`profile`: what a model costs."""

import statistics
import time
from typing import Any

import torch

from ..backbone.build import build_backbone
from ..backbone.contract import BackboneSpec
from ..engine.model import Model
from ..messages import UserError
from ..options import ProfileOptions, flag
from ..tasks.classification.head import ClassifierHead
from ..tasks.detection.frameworks import FRAMEWORKS
from ..tasks.heads import open_model, set_proposals

IMAGENET_CLASSES, IMAGENET_RESOLUTION, COCO_CLASS_IDS = 1000, 224, 90
TIMING_SECONDS, LEAST_RUNS = 0.5, 3


def run_profile(options: ProfileOptions) -> dict[str, Any]:
    for name in ("backbone", "width", "framework", "classes"):
        if options.model and getattr(options, name):
            raise UserError(f"{options.model} describes itself. Leave out {flag(name)}, or leave out the model.")
    model = open_model(options.model) if options.model else _described_model(options)
    model.resolution = options.resolution or model.resolution
    set_proposals(model.heads.values(), options.proposals)
    cost = model.cost()
    return {
        "backbone": model.backbone.spec.name,
        "width": model.backbone.spec.width,
        "resolution": model.resolution,
        "mult_adds": cost.mult_adds.total(),
        "parameters": cost.parameters.total(),
        "latency_ms": _latency_ms(model.for_inference()),
        "threads": torch.get_num_threads(),
        "layers": {
            kind: {"mult_adds": cost.mult_adds[kind], "parameters": count}
            for kind, count in cost.parameters.most_common()
        },
    }


def _described_model(options: ProfileOptions) -> Model:
    framework = FRAMEWORKS[options.framework] if options.framework else None
    backbone = build_backbone(
        BackboneSpec(options.backbone or (framework.backbone if framework else "v1"), options.width or 1)
    )
    model = Model(backbone, framework.resolution if framework else IMAGENET_RESOLUTION)
    if framework:
        class_ids = {str(number): number for number in range(options.classes or COCO_CLASS_IDS)}
        model.set_head("detect", framework.head(backbone, class_ids))
    else:
        model.set_head("classify", ClassifierHead(backbone, list(map(str, range(options.classes or IMAGENET_CLASSES)))))
    return model


@torch.inference_mode()
def _latency_ms(model: Model) -> float:
    """The median time of the network on one picture, without decoding the file and without the final NMS."""
    pixels = model.blank_input().random_(256)
    model(pixels)
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < TIMING_SECONDS:
        began = time.perf_counter()
        model(pixels)
        times.append(time.perf_counter() - began)
    return round(1000 * statistics.median(times), 2)
