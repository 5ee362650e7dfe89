"""Where a run starts from: pretrained weights, none, or a trained model."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from ..backbone.pretrained import Origin, starting_backbone
from ..datasets.cache import PictureCache
from ..inference.pictures import network_input
from ..messages import UserError, say
from ..options import TrainOptions, flag
from .averaging import estimate_norms
from .devices import pick_device
from .model import Head, Model
from .model_file import load_model
from .recipe import Recipe

NORM_BATCHES, NORM_BATCH_SIZE = 8, 8


@dataclass(frozen=True)
class Start:
    model: Model
    origin: Origin
    shared: bool = False
    """Other heads depend on the backbone, so it must stay as it is."""

    def fingerprint(self) -> str:
        """Frozen stages come from the starting weights in every sitting, so those must not change."""
        tensors = () if self.origin == "random" else self.model.backbone.state_dict().values()
        return hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in tensors)).hexdigest()


def start_from(
    options: TrainOptions, default_backbone: str, default_resolution: int, head_kinds: Mapping[str, Callable[..., Head]]
) -> Start:
    pick_device(options.device)
    torch.manual_seed(options.seed)
    if not options.init:
        backbone, origin = starting_backbone(options.backbone, options.width, str(options.weights), default_backbone)
        return Start(Model(backbone, default_resolution, demo=not options.data), origin)
    model = load_model(Path(options.init), head_kinds)
    if not options.data and not model.demo:
        raise UserError(f"{options.init} was trained on real data, and the demo set would spoil it. Add --data FOLDER.")
    spec = model.backbone.spec
    for name, own in (("backbone", spec.name), ("width", spec.width), ("weights", "auto")):
        if getattr(options, name) not in (None, own):
            raise UserError(f"--init {options.init} brings its own backbone, {spec}. Leave out {flag(name)}.")
    say(f"Backbone: {spec}, from {options.init}.")
    model.demo = not options.data
    return Start(model, "pretrained")


def check_start(start: Start, head_name: str, resolution: int) -> Start:
    """Sets the input size, and protects the heads that this run does not train."""
    model = start.model
    others = {name: head for name, head in model.heads.items() if name != head_name}
    if others and resolution != model.resolution:
        raise UserError(f"The model's other heads need its resolution of {model.resolution}. Leave out --resolution.")
    if others:
        say(f"The backbone stays frozen, so that {', '.join(others)} keeps its results.")
    for head in others.values():
        head.requires_grad_(False)
    model.resolution = resolution
    return replace(start, shared=bool(others))


def adapt_recipe(recipe: Recipe, start: Start, options: TrainOptions) -> Recipe:
    if start.origin != "pretrained":
        recipe = replace(recipe, pretrained_lr_share=1, frozen_stride=0, frozen_norms=False)
    if start.shared:
        recipe = replace(recipe, frozen_stride=start.model.backbone.strides[-1])
    return replace(recipe, lr=options.lr or recipe.lr, batch_size=options.batch_size or recipe.batch_size)


def settle_inherited_norms(start: Start, cache: PictureCache, paths: Sequence[Path]) -> None:
    """A backbone cut from a wider one has other activations, so its statistics are measured again."""
    if start.origin != "inherited":
        return
    sample = np.random.default_rng(0).choice(len(paths), (NORM_BATCHES, NORM_BATCH_SIZE))
    side = start.model.resolution
    decoded = (cache.get_many([paths[index] for index in row]) for row in sample)
    batches = (np.stack([network_input(pixels, side)[0] for pixels in row if pixels is not None]) for row in decoded)
    backbone = start.model.backbone.train()
    estimate_norms(backbone, batches, lambda batch: backbone(torch.from_numpy(batch)))
