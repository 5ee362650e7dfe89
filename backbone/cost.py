"""Counts mult-adds and parameters by watching the real modules run."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .layers import is_depthwise


@dataclass(frozen=True)
class Cost:
    """Both counts by kind of layer, as in the paper's Table 2."""

    mult_adds: Counter[str]
    parameters: Counter[str]


@torch.no_grad()
def count_cost(model: nn.Module, run: Callable[[], object]) -> Cost:
    """The cost of the parts of `model` that `run` uses. Only convolutions and linear layers have mult-adds."""
    mult_adds: Counter[str] = Counter()
    used: dict[nn.Parameter, str] = {}

    def record(module: nn.Module, _: object, output: Tensor) -> None:
        used.update(dict.fromkeys(module.parameters(recurse=False), _kind(module)))
        if isinstance(module, nn.Conv2d | nn.Linear):
            mult_adds[_kind(module)] += output.numel() * module.weight[0].numel()

    with ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_hook(record))
        run()
    parameters: Counter[str] = Counter()
    for parameter, kind in used.items():
        parameters[kind] += parameter.numel()
    return Cost(mult_adds, parameters)


def _kind(module: nn.Module) -> str:
    if isinstance(module, nn.Conv2d):
        return "depthwise" if is_depthwise(module) else "pointwise" if module.kernel_size == (1, 1) else "full"
    return "linear" if isinstance(module, nn.Linear) else "other"
