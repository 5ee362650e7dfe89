"""Tells what kind of file `--teacher` is, and opens it. Only with `--trust-teacher` can a file run code."""

import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from ..backbone.checkpoints import HUB_NAME, find_checkpoint
from ..engine.devices import pick_device
from ..engine.model import Model
from ..engine.model_file import MODEL
from ..inference.exported import RUNTIME_NAMES, format_of, is_ours, open_exported
from ..inference.network import FAINTEST_SCORE
from ..messages import UserError
from ..options import IMAGENET, TeacherOptions, flag
from .architectures import module_from_state
from .hub import hub_teacher
from .onnx_teacher import onnx_teacher
from .outside import OUTSIDE_FLAGS, module_teacher
from .teacher import Teacher

HOW_TO_MAKE_ONE = "To make one: python run.py attributes --backbone resnet18 --save {} [--data FOLDER]"
FILE_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".safetensors", ".pt2", ".onnx", ".tflite", ".pte")


def open_teacher(options: TeacherOptions, open_model: Callable[[str], Model]) -> Teacher:
    """`open_model` opens one of our own, whose heads only the tasks know."""
    if not options.teacher:
        raise UserError(f"Name the model to learn from with --teacher FILE. {HOW_TO_MAKE_ONE.format('big.pt')}")
    source, path = str(options.teacher), Path(options.teacher)
    is_name = HUB_NAME.fullmatch(source.removeprefix("hf-hub:")) and path.suffix not in FILE_SUFFIXES
    if (is_name and not path.exists()) or path.is_dir():
        return hub_teacher(find_checkpoint(source, "--teacher").parent, options)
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
        exported = open_exported(source, FAINTEST_SCORE, heads)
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
