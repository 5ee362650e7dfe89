"""Tells what kind of file `--teacher` is, and opens it. Only with `--trust-teacher` can a file run code."""

import hashlib
import warnings
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from ..engine.devices import pick_device
from ..engine.model import Model
from ..engine.model_file import MODEL
from ..inference.exported import RUNTIME_NAMES, format_of, is_ours, open_exported
from ..inference.network import FAINTEST_SCORE
from ..messages import UserError
from ..options import IMAGENET, TeacherOptions, flag
from .architectures import module_from_state
from .filtering import limited
from .hub import hub_teacher
from .onnx_teacher import onnx_teacher
from .outside import module_teacher
from .prompted import Prompted
from .sources import OUTSIDE_FLAGS, hub_source
from .teacher import Teacher

HOW_TO_MAKE_ONE = "To make one: python run.py attributes --backbone resnet18 --save {} [--data FOLDER]"


def open_teacher(
    options: TeacherOptions, open_model: Callable[[str], Model], names: Sequence[str] | None = None
) -> Teacher:
    """`open_model` opens one of our own, whose heads only the tasks know.

    `names` stand in for --classes. Where they are empty, a teacher without classes gives its features.
    """
    if not options.teacher:
        raise UserError(
            "Name the model to learn from with --teacher: siglip for classes, owl for boxes, or a file. "
            + HOW_TO_MAKE_ONE.format("big.pt")
        )
    teacher = _opened(str(options.teacher), options, open_model, names)
    if isinstance(teacher.network, Prompted):
        return teacher
    if (file := Path(options.teacher)).is_file():
        teacher = replace(teacher, fingerprint=hashlib.sha256(file.read_bytes()).hexdigest())
    if options.examples or options.task not in (None, teacher.head.task):
        raise UserError(
            f"{options.teacher} has its own task and classes. --examples and --task are for siglip, dino and owl."
        )
    return replace(teacher, network=limited(teacher.network, options.classes)) if options.classes else teacher


def _opened(
    source: str, options: TeacherOptions, open_model: Callable[[str], Model], names: Sequence[str] | None
) -> Teacher:
    path = Path(source)
    if (on_hub := hub_source(source)) or path.is_dir():
        return hub_teacher(on_hub or source, options, names)
    if not path.exists():
        if source == IMAGENET:
            return _own_teacher(options, open_model)
        raise UserError(f"--teacher {source} does not exist. {HOW_TO_MAKE_ONE.format(source)}")
    if format := format_of(path):
        outside = format == "onnx" and not is_ours(path.read_bytes())
        return onnx_teacher(path, options) if outside else _own_teacher(options, open_model)
    content = _load(path, options.trust_teacher)
    if isinstance(content, dict) and content.get("format") == MODEL:
        return _own_teacher(options, open_model)
    if not isinstance(content, torch.nn.Module):
        return module_teacher(module_from_state(content, options), options)
    options.note_unused(["teacher_arch"], "the file holds the architecture")
    return module_teacher(content, options)


def _own_teacher(options: TeacherOptions, open_model: Callable[[str], Model]) -> Teacher:
    source = str(options.teacher)
    for name in OUTSIDE_FLAGS:
        if getattr(options, name):
            raise UserError(f"{source} describes itself. Leave out {flag(name)}.")
    heads = [options.teacher_head] if options.teacher_head else None
    if format_of(source):
        exported = open_exported(source, FAINTEST_SCORE, heads, every_label=True)
        about = exported.description
        teacher = Teacher(exported, RUNTIME_NAMES[exported.format], about.mult_adds, about.parameters)
    else:
        teacher = Teacher.of(open_model(source).only(heads).to(pick_device(options.device)))
    if len(names := teacher.network.description.heads) > 1:
        raise UserError(f"{source} has several heads. Choose one with --teacher-head: {', '.join(names)}.")
    return teacher


def _load(path: Path, trusted: bool) -> Any:
    """Plain values and tensors, or a module."""

    def guarded(load: Callable[[], Any]) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                return load()
        except Exception as error:  # each format's reader has errors of its own
            raise UserError(f"--teacher {path} cannot be loaded: {str(error).splitlines()[0]:.200}") from error

    def with_code(kind: str, load: Callable[[], Any]) -> Any:
        if not trusted:
            raise UserError(
                f"--teacher {path} is {kind}, and loading that can run any code on this machine. "
                "If you trust its source, add --trust-teacher. Otherwise ask for a state dict, safetensors or ONNX."
            )
        return guarded(load)

    if path.suffix.lower() == ".safetensors":
        return guarded(lambda: safetensors.torch.load_file(path))
    names = guarded(lambda: zipfile.ZipFile(path).namelist()) if zipfile.is_zipfile(path) else []
    if path.suffix.lower() == ".pt2" or any(name.endswith("archive_format") for name in names):
        return with_code("an exported program", lambda: torch.export.load(path).module())
    if any(name.endswith("/constants.pkl") for name in names):
        return with_code("TorchScript", lambda: torch.jit.load(path, "cpu"))
    try:
        return guarded(lambda: torch.load(path, "cpu", weights_only=True))
    except UserError as error:
        if "Unsupported global" not in str(error.__cause__):
            raise UserError(f"--teacher {path} is damaged, or is no model file.") from error
    return with_code("a pickle of more than tensors", lambda: torch.load(path, "cpu", weights_only=False))
