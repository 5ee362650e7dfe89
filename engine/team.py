"""The processes that torchrun starts for one run. Alone, a process is a team of one and nothing is sent."""

import atexit
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as distributed
from torch import Tensor

from ..messages import UserError

Result = TypeVar("Result")
# The others wait this long for the first process, which may be labelling or scoring a large set.
PATIENCE = timedelta(days=2)


def size() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if size() > 1 else 0


def join(device: torch.device) -> None:
    """For the life of the process: a second meeting could read the addresses of the first."""
    if size() > 1 or "MASTER_ADDR" not in os.environ or int(os.environ.get("WORLD_SIZE", "1")) < 2:
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    atexit.register(distributed.destroy_process_group)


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
    with _together():
        distributed.broadcast_object_list(message, device=torch.device("cpu"))
    if isinstance(message[0], UserError):
        raise message[0]
    return message[0]


@torch.no_grad()
def copy_from_first(tensors: Sequence[Tensor]) -> None:
    for tensor in tensors if size() > 1 else ():
        with _together():
            distributed.broadcast(plain := tensor.contiguous(), 0)
        tensor.copy_(plain)


@torch.no_grad()
def average(tensors: Sequence[Tensor]) -> None:
    """In place, and in one message."""
    flat = torch.cat([tensor.reshape(-1) for tensor in tensors]) / size()
    with _together():
        distributed.all_reduce(flat)
    for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(part.view(tensor.shape))


def check_alike(fingerprint: str) -> None:
    if largest(from_first(lambda: fingerprint) != fingerprint)[0]:
        raise UserError("The machines of this run have different data or starting weights. Give each the same.")


def largest(*values: float) -> list[float]:
    if size() == 1:
        return list(values)
    with _together():
        distributed.all_reduce(shared := torch.tensor(values, dtype=torch.float64), distributed.ReduceOp.MAX)
    return shared.tolist()


@contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise UserError("Another process of this run has stopped. Mend what it reports, then add --resume.") from error
