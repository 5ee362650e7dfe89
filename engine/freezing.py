"""Keeps frozen stages and frozen batch norms out of a training step's work."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

from ..backbone.folding import fold, unfold
from .model import Model
from .recipe import Recipe


@contextmanager
def frozen_parts(model: Model, recipe: Recipe) -> Iterator[None]:
    """Within the block, copies with their batch norms folded in stand in for the parts whose norms are frozen."""
    backbone = model.backbone
    stages = zip(backbone.strides, backbone.stages, strict=True)
    fixed = [stage for stride, stage in stages if stride <= recipe.frozen_stride]
    frozen = fixed + model.pretrained_parts() * recipe.frozen_norms
    originals = {name: part for name, part in model.named_modules() if part in frozen}
    folded, norms = fold(model, lambda copy: copy(copy.example_input())) if originals else (model, {})
    for name, part in originals.items():
        trains = part not in fixed and _trains(part)
        model.set_submodule(name, folded.get_submodule(name).requires_grad_(trains))
    try:
        yield
    finally:
        for name, part in originals.items():
            if _trains(stand_in := model.get_submodule(name)):
                prefix = f"{name}."
                inside = (conv for conv in norms if conv.startswith(prefix))
                own = {conv.removeprefix(prefix): norms[conv].removeprefix(prefix) for conv in inside}
                unfold(stand_in, part, own)
            model.set_submodule(name, part)


def set_training_mode(model: Model, recipe: Recipe) -> None:
    """Training mode for all but what is frozen."""
    model.train()
    for part in [*model.backbone.stages, *model.heads.values()]:
        if not _trains(part):
            part.eval()
    for part in model.pretrained_parts() if recipe.frozen_norms else ():
        for module in part.modules():
            if isinstance(module, nn.BatchNorm2d):  # one that could not be folded
                module.eval()


def _trains(part: nn.Module) -> bool:
    return any(parameter.requires_grad for parameter in part.parameters())
