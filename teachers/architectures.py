"""Builds the module that a state dict belongs to."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import timm
import torch
import torchvision
from torch import Tensor, nn

from ..messages import UserError
from ..options import TeacherOptions

WRAPPERS = ("state_dict", "model_state_dict", "model_state", "model", "net", "network")
PREFIXES = ("module.", "_orig_mod.", "model.", "net.", "backbone.")
Builder = Callable[..., nn.Module]


def module_from_state(content: object, options: TeacherOptions) -> nn.Module:
    state = _unwrapped(content)
    if not state:
        raise UserError(f"--teacher {options.teacher} holds no state dict.")
    if not options.teacher_arch:
        raise UserError(f"{options.teacher} holds only weights. Name their architecture: --teacher-arch resnet50, say.")
    builders = _builders(options.teacher_arch)
    fitting = [module for build in builders if (module := _filled(build, state))]
    if not fitting:
        raise UserError(f"The weights in {options.teacher} do not fit --teacher-arch {options.teacher_arch}.")
    if len(fitting) > 1:
        pixels = torch.linspace(-1, 1, 3 * 224 * 224).cos().view(1, 3, 224, 224)
        with torch.no_grad():
            first, second = (module(pixels) for module in fitting)
        if (first - second).norm() > 1e-3 * first.norm():
            name = options.teacher_arch
            raise UserError(f"Two libraries have a {name}. Give --teacher-arch timm:{name} or torchvision:{name}.")
    return fitting[0]


def _unwrapped(content: object) -> dict[str, Tensor]:
    while isinstance(content, Mapping) and (key := next((key for key in WRAPPERS if key in content), None)):
        content = content[key]
    if isinstance(content, nn.Module):
        content = content.state_dict()
    items = content.items() if isinstance(content, Mapping) else ()
    state = {str(name): value for name, value in items if isinstance(value, Tensor)}
    while state and (prefix := next((p for p in PREFIXES if all(name.startswith(p) for name in state)), None)):
        state = {name.removeprefix(prefix): value for name, value in state.items()}
    return state


def _builders(architecture: str) -> list[Builder]:
    library, _, name = architecture.rpartition(":")
    builders: list[Builder] = []
    if library in ("", "timm") and timm.is_model(name):
        builders.append(partial(timm.create_model, name))
    if library in ("", "torchvision") and name in torchvision.models.list_models(torchvision.models):
        builders.append(partial(torchvision.models.get_model, name))
    if not builders:
        raise UserError(f"--teacher-arch {architecture} is no classifier of timm or torchvision.")
    return builders


def _filled(build: Builder, state: dict[str, Tensor]) -> nn.Module | None:
    """The number of outputs is read from the weights. Weights without a classifier give features."""
    module = build()
    expected = module.state_dict()
    resized = [len(state[name]) for name, own in expected.items() if name in state and state[name].shape != own.shape]
    absent = {name.rpartition(".")[0] for name in expected if name not in state and not name.endswith("_tracked")}
    if resized:
        module = build(num_classes=resized[-1])
    elif len(absent) == 1 and isinstance(module.get_submodule(last := absent.pop()), nn.Linear):
        module.set_submodule(last, nn.Identity())
    with suppress(RuntimeError):
        module.load_state_dict(state)
        return module.eval()
    return None
