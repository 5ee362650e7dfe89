"""Turns `--backbone`, `--width` and `--weights` into a backbone that is ready to train."""

from dataclasses import replace
from typing import Literal, NamedTuple

import timm

from ..messages import UserError, say
from . import timm_models, v1
from .build import build_backbone
from .checkpoints import Checkpoint, DownloadError, read_checkpoint, timm_settings
from .contract import Backbone, BackboneSpec
from .narrowing import inherit_channels
from .v1_weights import is_v1, load_v1, with_normalisation

Origin = Literal["random", "inherited", "pretrained"]
GOOGLE_V1 = {1.0: "google/mobilenet_v1_1.0_224", 0.75: "google/mobilenet_v1_0.75_192"}


class Starting(NamedTuple):
    backbone: Backbone
    origin: Origin
    checkpoint: Checkpoint | None = None
    """The weights, where they are this very architecture's."""


def starting_backbone(name: str | None, width: float | None, weights: str, default: str) -> Starting:
    """A name or width that is not given follows the weights, and failing that is `default` at width 1."""
    if weights == "none":
        backbone = build_backbone(BackboneSpec(name or default, width or 1.0))
        say(f"Backbone: {backbone.spec}, from scratch.")
        return Starting(backbone, "random")
    if weights == "auto":
        name, width = name or default, width or 1.0
        weights = published_weights(name, width)
    try:
        checkpoint = read_checkpoint(weights)
    except DownloadError as error:
        raise UserError(f"{error}\n{_ways_on(weights)}") from error
    checkpoint = replace(checkpoint, settings=checkpoint.settings or timm_settings(name or ""))
    if not checkpoint.settings:
        say(f"{weights} has no config.json beside it, so the architecture's usual normalisation is taken.")
    source = _load(checkpoint, name or default, width or 1.0)
    spec = replace(source.spec, name=name or source.spec.name, width=width or source.spec.width)
    if _architecture(spec) == _architecture(source.spec):
        say(f"Backbone: {spec}, with the weights of {weights}.")
        return Starting(source, "pretrained", checkpoint)
    if spec.name.removesuffix("-shallow") != source.spec.name or spec.width > source.spec.width:
        raise UserError(
            f"--weights {weights} are those of {source.spec}, and do not fit {spec}. "
            f"Use --backbone {source.spec.name} --width {source.spec.width:g}, or --weights none."
        )
    backbone = build_backbone(spec)
    inherit_channels(backbone, source)
    say(f"Backbone: {spec}, from the most important channels of {weights}.")
    return Starting(backbone, "inherited")


def published_weights(name: str, width: float) -> str:
    """The hub name of this backbone's weights, or of the wider model that it can inherit from."""
    if name in v1.VARIANTS:
        if name != "v1-full" and width <= 1:
            return GOOGLE_V1.get(width, GOOGLE_V1[1.0])
    elif name in timm_models.FAMILIES and (width == 1 or not _timm_hub_name(timm_models.architecture(name, width))):
        if width <= 1:
            return f"timm/{timm_models.FAMILIES[name][1]}"
    else:
        architecture = timm_models.architecture(name, width)
        if hub_name := _timm_hub_name(name if "." in name else architecture):
            return hub_name
    raise UserError(f"{BackboneSpec(name, width)} has no published weights. Add --weights none to train from scratch.")


def _timm_hub_name(model: str) -> str | None:
    known = timm.list_pretrained()
    has_weights = model in known or any(tagged.startswith(f"{model}.") for tagged in known)
    settings = timm.get_pretrained_cfg(model) if has_weights else None
    return settings.hf_hub_id if settings else None


def _architecture(spec: BackboneSpec) -> str:
    return str(spec) if spec.name in v1.VARIANTS else timm_models.architecture(spec.name, spec.width)


def _load(checkpoint: Checkpoint, name: str, width: float) -> Backbone:
    """The checkpoint's own architecture. `name` and `width` stand in where a bare file does not tell it."""
    try:
        if is_v1(checkpoint) and not name.startswith("mobilenet"):
            return load_v1(checkpoint)
        architecture = checkpoint.settings.get("architecture") or timm_models.architecture(name, width)
        spec = BackboneSpec(*timm_models.identify(architecture))
        model = timm_models.create(spec)
        spec = with_normalisation(with_normalisation(spec, getattr(model, "pretrained_cfg", {})), checkpoint.settings)
        model.load_state_dict({key: checkpoint.tensors[key] for key in model.state_dict()})
    except (KeyError, RuntimeError, UserError) as error:
        raise UserError(
            f"--weights {checkpoint.source} do not fit {BackboneSpec(name, width)}, in timm's layout or, for V1, in "
            "transformers'. Name their architecture with --backbone and --width."
        ) from error
    return timm_models.cut_into_stages(spec, model)


def _ways_on(hub_name: str) -> str:
    other = "v2" if "mobilenetv4" in hub_name else "v4-small"
    return (
        "Use one of these instead:\n"
        f"  --weights FOLDER    a copy of https://huggingface.co/{hub_name}\n"
        f"  --backbone {other} --weights auto    another backbone, if the hub can be reached\n"
        "  --weights none    train from scratch, which needs far more pictures and time"
    )
