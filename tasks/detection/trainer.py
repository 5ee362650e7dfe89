"""Trains a detector."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from ...backbone.contract import Backbone
from ...datasets.dataset import DataSet
from ...engine.model import Head, Model
from ...engine.model_file import FORMAT_VERSION
from ...engine.plan import Outcome, Plan
from ...inference.pictures import Region
from ...messages import UserError, counted, say, some_of
from ...sizes import Size
from ..evaluator import HeadEvaluator
from ..trainer import Job, Trainer
from .anchorfree import AnchorFreeHead
from .frameworks import FRAMEWORKS, framework_of
from .frcnn import FasterRcnnHead
from .head import DetectionHead
from .pretrained import pretrained_detector, start_head
from .report import detection_sections
from .shared_boxes import overlapping_classes
from .sizing import fitted_input
from .ssd import SsdHead
from .targets import DetectionTargets
from .tile_examples import tile_examples

DEFAULT, DEMO_V1_WIDTH, PAPER_CLASSES = "anchorfree", 0.25, 90
QUICK_SCORE_PIXELS = 128 * 320 * 320
TILE_HEADROOM = 1.2


class DetectionTrainer(Trainer):
    heads = AnchorFreeHead, SsdHead, FasterRcnnHead
    sections = staticmethod(detection_sections)
    demo_minutes = 1.5

    def size(self, options: Any) -> tuple[str, int]:
        framework = FRAMEWORKS[options.framework or DEFAULT]
        return "v1" if options.recipe == "paper" else framework.backbone, framework.resolution

    def completed(self, options: Any, init: Model | None, trained: Head | None) -> Any:
        if init and isinstance(trained, DetectionHead):
            own = framework_of(trained, init.size.side)
            changed = None if options.framework in (None, own) else FRAMEWORKS[options.framework].resolution
            options = options.changed(framework=options.framework or own, resolution=options.resolution or changed)
        if options.proposals and not (options.framework or "").startswith("frcnn"):
            raise UserError("--proposals is for --framework frcnn300 and frcnn600.")
        plain = options.is_demo and not (init or options.width) and options.weights == "none"
        if plain and (options.backbone or self.size(options)[0]) == "v1":
            say(f"To finish sooner, the demo uses width {DEMO_V1_WIDTH} in place of the paper's 1.")
            return options.changed(width=DEMO_V1_WIDTH)
        return options

    def pretrained(self, options: Any) -> Model | None:
        usual = (options.framework or DEFAULT, options.weights, options.recipe) == (DEFAULT, "auto", "default")
        fits = options.backbone in (None, FRAMEWORKS[DEFAULT].backbone) and options.width in (None, 1)
        return pretrained_detector() if usual and fits else None

    def untrained(self, options: Any, backbone: Backbone, size: Size, outputs: int | None) -> Head:
        return _head(options, backbone, {str(number): number for number in range(outputs or PAPER_CLASSES)})

    def plan(self, job: Job) -> Plan:
        options, trained, model = job.options, job.trained, job.start.model
        model.size, tiles = fitted_input(job)
        job, cache = job.checked()
        if not (dataset := job.dataset).class_counts("train").any():
            raise UserError(f"The training pictures in {dataset.root} have no boxes to learn from.")
        head = _head(options, model.backbone, dataset.class_ids, trained, job.format_version)
        framework = FRAMEWORKS[options.framework or DEFAULT]
        head.tiles = tiles
        _set_label_rule(head, dataset)
        if isinstance(trained, DetectionHead) and type(trained) is type(head):
            known = head.take_over(trained)
            job.say_changes(*([name for name in own.classes if name not in known] for own in (head, trained)))
        elif trained:
            say(f"The head {job.name} starts afresh as {options.framework or DEFAULT}; only the backbone is kept.")
        elif isinstance(job.start.head, DetectionHead) and (known := start_head(head, job.start.head)):
            say(f"These classes start from pretrained ones of the same name: {some_of(known, 20)}.")
        recipe = framework.paper_recipe if options.recipe == "paper" else framework.recipe
        # From scratch, all heads' pictures make one batch, which has one size.
        one_size = job.heads and job.start.origin != "pretrained"
        recipe = job.attach(head, replace(recipe, windows=False) if one_size else recipe)
        examples, passes = dataset.splits["train"], 1
        if tiles:
            passes = sum(len(grid.tiles) for grid in tiles.grids(examples.labels[0].size, model.size))
            examples = tile_examples(examples, tiles, model.size)
            say(f"A picture takes about {counted(passes, 'tile')} of {model.size} px. Training uses {len(examples):,}.")
            cache = job.cache(len(examples), TILE_HEADROOM * model.size.side)
            cache.fill(cast(list[Region], examples.sources()))
        targets = DetectionTargets(job.name, examples, cache, model.size, recipe, framework.loss)
        quick = max(16, int(framework.recipe.effort * QUICK_SCORE_PIXELS / model.size.area))
        evaluator = BoxEvaluator(job, (), math.ceil(quick / passes))
        return Plan(recipe, examples.sources(), targets, evaluator, job.fingerprint() + str(tiles or ""))


def _set_label_rule(head: DetectionHead, dataset: DataSet[Any]) -> None:
    head.may_overlap = overlapping_classes(dataset.splits["train"], dataset.classes, head.nms_overlap)
    head.one_label = len(dataset.classes) - len(head.may_overlap) > 1
    if head.may_overlap:
        say(f"Boxes of {some_of(head.may_overlap)} often lie on another class's, so those may get several labels.")


def _head(
    options: Any,
    backbone: Backbone,
    class_ids: dict[str, int],
    trained: Head | None = None,
    format_version: int = FORMAT_VERSION,
) -> DetectionHead:
    kind = FRAMEWORKS[options.framework or DEFAULT].head
    layout = trained.layout if isinstance(trained, AnchorFreeHead) else 1 if format_version < 4 else 2
    head = AnchorFreeHead(backbone, class_ids, layout) if kind is AnchorFreeHead else kind(backbone, class_ids)
    head.proposals = head.proposals and (options.proposals or (trained and trained.proposals) or head.proposals)
    return head


class BoxEvaluator(HeadEvaluator):
    def select(self, model: Model, candidates: dict[str, Model]) -> Callable[[], Outcome]:
        found, head = self.score(model, "val"), model.head(self.job.name)
        head.threshold = found.head.threshold = found.outcomes.best_threshold()
        self.record(model)
        return lambda: self.outcome(model, ["The threshold was chosen on val, and the weights on no split."], found)


TRAINER = DetectionTrainer()
