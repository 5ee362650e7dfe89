"""Chooses the device and the precision."""

from typing import TYPE_CHECKING

import torch

from ..messages import UserError

if TYPE_CHECKING:
    from accelerate import Accelerator


def pick_device(name: str) -> torch.device:
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    available += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    wanted = {"auto": available[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in available:
        raise UserError(f"--device {name} is not available. This machine has: {', '.join(available)}.")
    return torch.device(wanted)


def mixed_precision(device: torch.device) -> str:
    """Accelerate's name for the fastest format that the hardware computes natively."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "no"


def new_accelerator(device: torch.device, precision: str) -> "Accelerator":
    # Imported here because prediction does not need it.
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState

    # Accelerate keeps its first settings for the life of the process; each run here has its own.
    AcceleratorState._reset_state(reset_partial_state=True)
    mixed = mixed_precision(device) if precision == "auto" else "no"
    return Accelerator(cpu=device.type == "cpu", mixed_precision=mixed, device_placement=False)
