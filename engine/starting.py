"""Where a run starts from: pretrained weights, none, or a trained model."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..backbone.checkpoints import Checkpoint
from ..backbone.classifier import Published, published_classifier
from ..backbone.pretrained import Origin, starting_backbone
from ..datasets.cache import PictureCache, Stored
from ..datasets.views import View, render
from ..messages import UserError, say
from ..options import TrainOptions, flag
from ..sizes import Size
from . import distributed
from .averaging import estimate_norms
from .model import Head, Model
from .model_file import load_model
from .recipe import Recipe

NORM_BATCHES, NORM_BATCH_SIZE = 8, 8


@dataclass(frozen=True)
class Start:
    model: Model
    origin: Origin
    checkpoint: Checkpoint | None = None
    frozen: bool = False
    """The backbone must stay as it is."""
    head: Head | None = None
    """One that was pretrained together with the backbone."""

    @cached_property
    def classifier(self) -> Published | None:
        """What the published weights hold beyond the backbone."""
        return published_classifier(self.model.backbone, self.checkpoint) if self.checkpoint else None

    def fingerprint(self) -> str:
        """Frozen stages come from the starting weights in every sitting, so those must not change."""
        tensors = () if self.origin == "random" else self.model.backbone.state_dict().values()
        return hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in tensors)).hexdigest()


def start_from(
    options: TrainOptions,
    init: Model | None,
    pretrained: Model | None,
    trained: Sequence[str],
    size: tuple[str, int],
    bits: int,
) -> Start:
    """Protects all heads but `trained`. `size` is the default backbone and resolution, `bits` the data's depth."""
    if init:
        say(f"Backbone: {init.backbone.spec}, from {options.init}.")
        start = Start(init, "pretrained")
    elif pretrained:
        say(f"Backbone: {pretrained.backbone.spec}, pretrained together with its head on everyday photos.")
        (head,) = pretrained.heads.values()
        start = Start(Model(pretrained.backbone, Size.of(size[1])), "pretrained", head=head)
    else:
        found = starting_backbone(options.backbone, options.width, str(options.weights), size[0])
        start = Start(Model(found.backbone, Size.of(size[1])), found.origin, found.checkpoint)
    model = start.model
    others = {name: head for name, head in model.heads.items() if name not in trained}
    if others and options.size not in (None, model.size):
        raise UserError(f"The model's other heads need its resolution of {model.size}. Leave out --resolution.")
    if others:
        say(f"The backbone stays frozen, so that the results of {', '.join(others)} do not change.")
    elif options.freeze_backbone and start.origin == "random":
        raise UserError("--freeze-backbone needs a backbone that has learnt something. Add --init or --weights.")
    for head in others.values():
        head.requires_grad_(False)
    model.bit_depth = (others and model.bit_depth) or bits or model.bit_depth
    model.budget_ms = model.budget_ms if init else options.budget_ms
    model.size, model.demo = options.size or model.size, options.is_demo
    return replace(start, frozen=options.freeze_backbone or bool(others))


def starting_model(options: TrainOptions, head_class: Callable[[str], type[Head]]) -> Model | None:
    if not options.init:
        return None
    model = load_model(Path(options.init), head_class)
    if options.is_demo and not model.demo:
        raise UserError(f"{options.init} was trained on real data, and the demo set would spoil it. Add --data FOLDER.")
    spec = model.backbone.spec
    for name, own in (("backbone", spec.name), ("width", spec.width), ("weights", "auto")):
        if getattr(options, name) not in (None, own):
            raise UserError(f"--init {options.init} brings its own backbone, {spec}. Leave out {flag(name)}.")
    return model


def adapt_recipe(recipe: Recipe, start: Start, options: TrainOptions) -> Recipe:
    if start.origin != "pretrained":
        recipe = replace(recipe, pretrained_lr_share=1, frozen_stride=0, frozen_norms=False)
    if start.frozen:
        recipe = replace(recipe, frozen_stride=start.model.backbone.strides[-1])
    recipe = replace(recipe, **{name: getattr(options, name) for name in ("epochs", "minutes", "seed", "precision")})
    batch_size = options.batch_size or recipe.batch_size
    return replace(recipe, lr=options.lr or recipe.lr, batch_size=batch_size + -batch_size % distributed.size())


def measure_inherited_norms(start: Start, cache: PictureCache, sources: Sequence[Stored]) -> None:
    """A backbone cut from a wider one has other activations, so its statistics are measured again."""
    if start.origin != "inherited":
        return
    sample = np.random.default_rng(0).choice(len(sources), (NORM_BATCHES, NORM_BATCH_SIZE))
    decoded = (cache.get_many([sources[index] for index in row]) for row in sample)
    backbone = start.model.backbone.train()
    batches = (render(row, [View()] * len(row), start.model.size).to(start.model.device) for row in decoded)
    estimate_norms(backbone, batches, backbone)
