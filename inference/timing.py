"""Times a network on one picture."""

import statistics
import time
from collections.abc import Callable

import numpy as np

from .network import Network

TIMING_SECONDS = 0.5


def median_ms(work: Callable[[], object], least_runs: int = 3) -> float:
    work()
    times: list[float] = []
    while len(times) < least_runs or sum(times) < TIMING_SECONDS:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return round(1000 * statistics.median(times), 2)


def latency_ms(network: Network) -> float:
    """From resized pixels to the final answers."""
    pixels = np.random.default_rng(0).integers(256, size=network.description.size.batch(), dtype=np.uint8)
    return median_ms(lambda: network.answer(pixels))
