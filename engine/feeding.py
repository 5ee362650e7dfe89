"""Which pictures make each step's batch, and batches made ahead of an accelerator."""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

from ..threads import cores

Batch = TypeVar("Batch")


def batch_indices(step: int, batch_size: int, pictures: int, seed: int) -> list[int]:
    """A window on an endless stream of shuffled epochs, so that every batch is full."""
    places = range(step * batch_size, (step + 1) * batch_size)
    return [int(_shuffled(seed, place // pictures, pictures)[place % pictures]) for place in places]


@functools.lru_cache(maxsize=16)
def _shuffled(seed: int, epoch: int, pictures: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(pictures)


def feed(order: Callable[[int], Callable[[], Batch]], device: torch.device) -> Iterator[Batch]:
    """Endless batches. `order(n)` gives the job that makes the batch n steps from now."""
    while device.type == "cpu":  # the network has every core, so nothing would be gained by working ahead
        yield order(0)()
    workers = min(16, cores())
    with ThreadPoolExecutor(workers) as pool:
        waiting: deque[Future[Batch]] = deque()
        while True:
            while len(waiting) <= workers:
                waiting.append(pool.submit(order(len(waiting))))
            yield waiting.popleft().result()
