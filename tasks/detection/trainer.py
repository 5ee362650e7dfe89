"""Trains a detector: picks the data, head and recipe, and gives them to the engine."""

import time
from dataclasses import replace

from ...datasets.cache import PictureCache
from ...datasets.detection.demo import write_demo_set
from ...datasets.detection.reading import fingerprint, read_detection_set
from ...datasets.detection.records import DetectionSet
from ...engine.loop import train
from ...engine.model import Model
from ...engine.run_folder import DEMO_DATA, Run, claim_run
from ...engine.starting import Start, adapt_recipe, check_start, settle_inherited_norms, start_from
from ...inference.results import TrainingResult
from ...messages import UserError, counted, say, some_of
from ...options import DetectOptions
from ..heads import HEAD_KINDS, set_proposals
from .finishing import finish
from .frameworks import FRAMEWORKS, framework_of
from .head import DetectionHead
from .objective import DetectionObjective

CHECKED_FIRST = 5000
# Cached pictures keep this much more detail than the input, for the views that zoom in.
CACHE_HEADROOM = 1.4
DEMO_MINUTES = 1.5
DEMO_V1_WIDTH = 0.25


def train_detector(options: DetectOptions) -> TrainingResult:
    with claim_run(options, "detect") as (run, options):
        options = options if options.data else _demo_options(options)
        start, head_name, framework_name = _start(options)
        model, framework = start.model, FRAMEWORKS[framework_name]
        if not options.data:
            write_demo_set(run.folder / DEMO_DATA)
        run.began = time.monotonic()
        dataset, cache = _read(run, options, model.resolution)
        _attach_head(model, head_name, framework_name, dataset, options)
        recipe = adapt_recipe(framework.paper_recipe if options.recipe == "paper" else framework.recipe, start, options)
        objective = DetectionObjective(dataset, cache, framework, head_name, model.resolution, options)
        run.start(fingerprint(dataset, by_content=_is_small(dataset)) + start.fingerprint())
        settle_inherited_norms(start, cache, objective.pictures)
        history = train(model, objective, recipe, options, run)
        return finish(run, model, head_name, framework_name, dataset, history)


def _demo_options(options: DetectOptions) -> DetectOptions:
    say("This is a demo on generated shapes. To train on your own pictures, add --data FOLDER (COCO, VOC or YOLO).")
    if not (options.epochs or options.minutes):
        options = replace(options, minutes=DEMO_MINUTES)
    if options.init or options.weights != "auto":
        return options
    if (
        not options.width
        and (options.backbone or _default_backbone(options, options.framework or "anchorfree")) == "v1"
    ):
        say(f"To finish sooner, the demo uses width {DEMO_V1_WIDTH} in place of the paper's 1.")
        options = replace(options, width=DEMO_V1_WIDTH)
    return replace(options, weights="none")


def _default_backbone(options: DetectOptions, framework: str) -> str:
    return "v1" if options.recipe == "paper" else FRAMEWORKS[framework].backbone


def _start(options: DetectOptions) -> tuple[Start, str, str]:
    """The model before its new head, the name of the head to train, and the framework."""
    framework: str = options.framework or "anchorfree"
    start = start_from(options, _default_backbone(options, framework), FRAMEWORKS[framework].resolution, HEAD_KINDS)
    model = start.model
    detectors = [name for name, head in model.heads.items() if isinstance(head, DetectionHead)]
    if len(detectors) > 1 and not options.head:
        raise UserError(f"{options.init} has several detectors. Choose one with --head: {', '.join(detectors)}.")
    head_name = options.head or next(iter(detectors), "detect")
    trained = model.heads.get(head_name)
    resolution = options.resolution or model.resolution
    if isinstance(trained, DetectionHead):
        own = framework_of(trained, model.resolution)
        if options.framework not in (None, own):
            resolution = options.resolution or FRAMEWORKS[framework].resolution
        framework = options.framework or own
    if options.proposals and not framework.startswith("frcnn"):
        raise UserError("--proposals is for --framework frcnn300 and frcnn600.")
    return check_start(start, head_name, resolution), head_name, framework


def _read(run: Run, options: DetectOptions, resolution: int) -> tuple[DetectionSet, PictureCache]:
    dataset = read_detection_set(options.data or run.folder / DEMO_DATA, options.unlabelled)
    sizes = ", ".join(f"{split} {len(pictures):,}" for split, pictures in dataset.splits.items())
    say(f"Data: {dataset.format}, {counted(len(dataset.classes), 'class')}; pictures: {sizes}.")
    for line in dataset.remarks():
        say(f"  {line}")
    if "train" not in dataset.splits or "val" not in dataset.splits:
        raise UserError(f"{dataset.root} needs a training split with at least two pictures that do not look alike.")
    if not dataset.box_counts("train").any():
        raise UserError(f"The training pictures in {dataset.root} have no boxes to learn from.")
    cache = PictureCache({p.path: p.size for p in dataset.splits["train"]}, round(CACHE_HEADROOM * resolution))
    if _is_small(dataset):
        dataset = dataset.without(cache.check(p.path for pictures in dataset.splits.values() for p in pictures))
    return dataset, cache


def _is_small(dataset: DetectionSet) -> bool:
    return sum(map(len, dataset.splits.values())) <= CHECKED_FIRST


def _attach_head(model: Model, name: str, framework: str, dataset: DetectionSet, options: DetectOptions) -> None:
    head, trained = FRAMEWORKS[framework].head(model.backbone, dataset.class_ids), model.heads.get(name)
    if isinstance(trained, DetectionHead) and type(trained) is type(head):
        known = head.take_over(trained)
        new = [label for label in head.classes if label not in known]
        dropped = [label for label in trained.classes if label not in known]
        say(
            f"Fine-tuning {name}. New classes: {some_of(new, 20) or 'none'}. Dropped: {some_of(dropped, 20) or 'none'}."
        )
    elif trained is not None:
        say(f"The head {name} starts afresh as {framework}; only the backbone of {options.init} is kept.")
    model.set_head(name, head)
    set_proposals([head], options.proposals or getattr(trained, "proposals", None), required=False)
