"""Opens a model file, and builds untrained models whose cost and latency can be measured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..backbone.build import build_backbone
from ..backbone.contract import BackboneSpec
from ..engine.model import Head, Model
from ..engine.model_file import load_model
from ..messages import UserError
from ..options import IMAGENET, DistillOptions, FilePath, ProfileOptions
from ..sizes import Size
from .registry import TASKS, task_named
from .task import Task


def head_class(kind: str) -> type[Head]:
    for name in TASKS:  # in turn, so that later tasks are not imported
        if found := [head for head in task_named(name).trainer.heads if head.kind == kind]:
            return found[0]
    raise KeyError(kind)


def open_model(
    path: FilePath, proposals: int | None = None, backbone: str | None = None, weights: FilePath = "auto"
) -> Model:
    """`backbone` and `weights` say which pretrained classifier `imagenet` stands for."""
    if str(path) == IMAGENET and not Path(path).is_file():
        from .classification.imagenet import imagenet_model

        return imagenet_model(backbone, str(weights)).with_proposals(proposals)
    return load_model(Path(path), head_class).with_proposals(proposals)


class HeadSpec(NamedTuple):
    task: Task
    options: Any
    outputs: int | None = None

    @classmethod
    def of(cls, options: ProfileOptions) -> "HeadSpec":
        """Without a task, the classifier that the architecture was published with."""
        task = task_named(options.task or ("detect" if options.framework else "classify"))
        if options.framework and not hasattr(TASKS[task.name].flags, "framework"):
            raise UserError(f"--framework is for --task detect, not {options.task}.")
        published = not (options.task or options.framework)
        recipe: Any = "paper" if published else "default"
        own = DistillOptions(framework=options.framework, proposals=options.proposals, recipe=recipe)
        return cls(task, own, options.classes or (1000 if published else None))


def untrained_model(specs: Sequence[HeadSpec], backbone: str | None, width: float | None, size: Size | None) -> Model:
    own_backbone, own_resolution = specs[0].task.trainer.size(specs[0].options)
    model = Model(build_backbone(BackboneSpec(backbone or own_backbone, width or 1)), size or Size.of(own_resolution))
    for number, (task, options, outputs) in enumerate(specs):
        head = task.trainer.untrained(options, model.backbone, model.size, outputs)
        model.set_head(f"{task.name}{number or ''}", head)
    return model.eval()
