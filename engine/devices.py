"""Chooses the device and the precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..messages import UserError


def pick_device(name: str) -> torch.device:
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    available += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    own_gpu = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"  # torchrun numbers a machine's processes
    wanted = {"auto": own_gpu if "cuda:0" in available else available[0], "cuda": own_gpu}.get(name, name)
    if wanted not in available:
        raise UserError(f"--device {name} is not available. This machine has: {', '.join(available)}.")
    return torch.device(wanted)


def training_dtype(device: torch.device, precision: str) -> torch.dtype:
    """The fastest format that the hardware computes natively."""
    if precision == "auto" and device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    native = precision == "auto" and device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@contextmanager
def own_torch_state(device: torch.device) -> Iterator[None]:
    """A run has gradients whatever mode its caller is in, and gives the caller's random generators back."""
    accelerators = [] if device.type == "cpu" else [device]
    with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng(accelerators, device_type=device.type):
        yield


def seed_generators(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)


def moved(batch: Any, device: torch.device) -> Any:
    """Tensors in any nesting of tuples."""
    if not isinstance(batch, tuple):
        return batch.to(device)
    parts = [moved(part, device) for part in batch]
    return batch._make(parts) if hasattr(batch, "_make") else tuple(parts)
