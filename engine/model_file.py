"""The model file: tensors and plain values that describe the whole model."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import torch

from ..backbone.build import build_backbone
from ..backbone.contract import BackboneSpec
from ..files import write_atomically
from ..inference.description import Description, Resize, TrainedOn
from ..messages import UserError
from ..options import BackboneOptions, TrainOptions
from ..sizes import Resolution, Size
from .model import Head, Model

FORMAT_VERSION = 5
MODEL, RUN_STATE = "mobilenets model", "mobilenets run state"


def _as_bytes(kind: str, content: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    torch.save({"format": kind, "format_version": FORMAT_VERSION} | content, buffer)
    return buffer.getvalue()


def save_tensors(path: Path, kind: str, content: dict[str, Any]) -> None:
    write_atomically(path, _as_bytes(kind, content))


def load_tensors(path: Path, kind: str) -> dict[str, Any]:
    """Runs no code from the file."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Training writes the model to model.pt in its run folder.")
    try:
        with zipfile.ZipFile(path) as archive:  # torch writes checksums, but does not test them
            if any(entry.compress_type for entry in archive.infolist()) or archive.testzip():
                raise zipfile.BadZipFile
        content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # the unpickler has no error type of its own
        raise UserError(f"{path} is damaged, or is not a {kind} file.") from error
    if not isinstance(content, dict) or content.get("format") != kind:
        raise UserError(f"{path} is not a {kind} file. Training writes the model to model.pt in its run folder.")
    if (version := content.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise UserError(f"{path} has format version {version}, which needs a newer release of mobilenets.")
    return content


def _plain_values(model: Model) -> dict[str, Any]:
    return {
        "backbone": asdict(model.backbone.spec),
        "resolution": model.size.resolution,
        "resize": model.resize,
        "antialias": model.antialias,
        "demo": model.demo,
        "budget_ms": model.budget_ms,
        "bit_depth": model.bit_depth,
        "heads": {
            name: {"kind": head.kind, "settings": head.settings(), "trained_on": msgspec.to_builtins(head.trained_on)}
            for name, head in model.heads.items()
        },
    }


def model_bytes(model: Model) -> bytes:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    return _as_bytes(MODEL, _plain_values(model) | {"tensors": tensors})


def load_model(path: Path, head_class: Callable[[str], Callable[..., Head]]) -> Model:
    content = load_tensors(path, MODEL)
    try:
        spec = msgspec.convert(content["backbone"], BackboneSpec)
        BackboneOptions(width=spec.width)  # a file gets the flags' limits
        size = Size.of(msgspec.convert(content["resolution"], Resolution)).checked()
        resize, budget_ms = msgspec.convert([content["resize"], content.get("budget_ms")], tuple[Resize, float | None])
        model = Model(build_backbone(spec), size, resize)
        model.demo, model.budget_ms, model.bit_depth = content["demo"], budget_ms, content.get("bit_depth", 16)
        model.antialias = content.get("antialias", True)
        for name, head in content["heads"].items():
            TrainOptions(head=name)
            model.set_head(name, head_class(head["kind"])(model.backbone, **head["settings"]))
            model.heads[name].trained_on = msgspec.convert(head.get("trained_on"), TrainedOn | None)
        model.load_state_dict(content["tensors"])
        if not all(tensor.isfinite().all() for tensor in content["tensors"].values()):
            raise ValueError("weights that are not finite")
        msgspec.convert(msgspec.to_builtins(model.description()), Description)
    except (KeyError, TypeError, ValueError, AttributeError, RuntimeError, UserError) as error:
        raise UserError(f"{path} is damaged, or needs a newer release of mobilenets ({error!r:.200}).") from error
    return model.eval()
