"""The processes that torchrun starts for one run. Alone, a process sends nothing."""

import atexit
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from ..messages import UserError

Result = TypeVar("Result")
# The others wait this long for the first process, which may be labelling or scoring a large set.
PATIENCE = timedelta(days=2)


def size() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if size() > 1 else 0


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Joins for the life of the process: a second meeting could read the addresses of the first."""
    if size() == 1 and "MASTER_ADDR" in os.environ and int(os.environ.get("WORLD_SIZE", "1")) > 1:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
        atexit.register(dist.destroy_process_group)
    try:
        yield
    except RuntimeError as error:
        if size() == 1 or not re.search("gloo|nccl|peer", str(error), re.IGNORECASE):
            raise
        raise UserError("Another process of this run has stopped. Mend what it reports, then add --resume.") from error


def from_first(work: Callable[[], Result]) -> Result:
    """Only the first process does the work. All get its result, or its error."""
    if size() == 1:
        return work()
    message: list[Any] = [None]
    if rank() == 0:
        try:
            message = [work()]
        except UserError as error:
            message = [error]
    dist.broadcast_object_list(message, device=torch.device("cpu"))
    if isinstance(message[0], UserError):
        raise message[0]
    return message[0]


def largest(*values: float) -> list[float]:
    if size() == 1:
        return list(values)
    dist.all_reduce(shared := torch.tensor(values, dtype=torch.float64), dist.ReduceOp.MAX)
    return shared.tolist()
