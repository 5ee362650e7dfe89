"""`profile`: what a model costs."""

from pathlib import Path
from typing import Any

from ..inference.description import Description
from ..inference.exported import RUNTIME_NAMES, format_of, open_exported
from ..inference.timing import latency_ms
from ..messages import UserError, needs
from ..options import ProfileOptions, flag
from ..threads import cores


def run_profile(options: ProfileOptions) -> dict[str, Any]:
    fixed = ("backbone", "width", "framework", "classes", "task", "sweep")
    exported = bool(options.model and (format_of(options.model) or Path(options.model).is_dir()))
    for name in (*fixed, *["resolution", "proposals"] * exported):
        if options.model and getattr(options, name):
            raise UserError(f"{options.model} describes itself. Leave out {flag(name)}, or leave out the model.")
    if options.model and Path(options.model).is_dir():
        from ..export.timings import time_candidates

        return time_candidates(Path(options.model), options)
    if (options.out or options.keep_candidates or options.int8) and not options.sweep:
        raise UserError("--out, --keep-candidates and --int8 go with --sweep.")
    if options.model and exported:
        network = open_exported(options.model, heads=options.heads)
        costs = {"mult_adds": network.description.mult_adds, "parameters": network.description.parameters}
        timing = {"latency_ms": latency_ms(network), "runtime": RUNTIME_NAMES[network.format], "threads": cores()}
        return _shape(network.description) | costs | timing | {"bytes": network.size, "int8": network.description.int8}
    with needs(None):
        if options.sweep:
            from .sweeping import run_sweep

            return run_sweep(options)
        return _profile_in_torch(options)


def _profile_in_torch(options: ProfileOptions) -> dict[str, Any]:
    import torch

    from ..engine.network import TorchNetwork
    from ..tasks.models import HeadSpec, open_model, untrained_model

    size = options.backbone, options.width, options.size
    model = open_model(options.model) if options.model else untrained_model([HeadSpec.of(options)], *size)
    model = model.only(options.heads).with_proposals(options.proposals)
    model.size = options.size or model.size
    cost = model.cost()
    return _shape(model.description()) | {
        "mult_adds": cost.mult_adds.total(),
        "parameters": cost.parameters.total(),
        "latency_ms": latency_ms(TorchNetwork(model)),
        "runtime": "PyTorch",
        "threads": torch.get_num_threads(),
        "layers": {
            kind: {"mult_adds": cost.mult_adds[kind], "parameters": count}
            for kind, count in cost.parameters.most_common()
        },
    }


def _shape(model: Description) -> dict[str, Any]:
    return {name: getattr(model, name) for name in ("backbone", "width", "resolution")} | {"heads": list(model.heads)}
