"""Which pictures make each step's batch, and batches made ahead of an accelerator."""

import functools
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from ..messages import UserError
from ..threads import cores

MOST_WORKERS = 16
# Batches travel through shared memory, of which containers often have little.
SHARED_BYTES_A_WORKER = 128 << 20


def batch_indices(step: int, batch_size: int, pictures: int, seed: int) -> list[int]:
    """A window on an endless stream of shuffled epochs, so that every batch is full."""
    places = range(step * batch_size, (step + 1) * batch_size)
    return [int(_shuffled(seed, place // pictures, pictures)[place % pictures]) for place in places]


@functools.lru_cache(maxsize=16)
def _shuffled(seed: int, epoch: int, pictures: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(pictures)


def worker_count(device: torch.device) -> int:
    """On a CPU the network has every core. Workers are forked to share the cache, which only Linux does safely."""
    if device.type == "cpu" or sys.platform != "linux":
        return 0
    room = shutil.disk_usage("/dev/shm").free // SHARED_BYTES_A_WORKER
    return min(MOST_WORKERS, cores() // max(1, torch.cuda.device_count()), room)


class _Batches(Dataset[Any]):
    def __init__(self, make: Callable[..., Any]) -> None:
        self._make = make

    def __getitem__(self, order: Any) -> Any:
        try:
            return self._make(*order)
        except UserError as error:  # DataLoader would bury its message in a traceback
            return error


def feed(make: Callable[..., Any], orders: Iterable[Any], workers: int) -> Iterator[Any]:
    """`make(*order)` for each order. Its own generator keeps the loader from moving the one that a run saves."""
    for batch in DataLoader(
        _Batches(make),
        batch_size=None,
        sampler=orders,
        collate_fn=lambda batch: batch,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        generator=torch.Generator(),
    ):
        if isinstance(batch, UserError):
            raise batch
        yield batch
