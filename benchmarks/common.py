"""What the benchmarks share: the checkout's package, fresh processes, and a description of the machine."""

import json
import multiprocessing
import os
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

RUN = Path(__file__).resolve().parents[1] / "run.py"
runpy.run_path(str(RUN))["load_package"]()


def mobilenets(*arguments: object, run: Path = RUN) -> dict:
    """Runs one of our commands as a user would, and returns its JSON."""
    done = subprocess.run([sys.executable, run, *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def in_new_process(function: Callable, *arguments: object):
    """Keeps one side's process-wide settings and warm caches from reaching the other."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def machine() -> str:
    import torch

    native = "with" if torch.cpu._is_avx512_bf16_supported() else "without"
    vnni = "with" if torch.cpu._is_vnni_supported() else "without"
    return f"{os.cpu_count()} cores, {native} native bfloat16, {vnni} AVX-512 VNNI, torch {torch.__version__}"


def median_ms(calls: dict[str, Callable[[], object]], seconds: float = 2.0, rounds: int = 5) -> dict[str, float]:
    """The calls take turns, so that a slow spell of the machine falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.05)  # the last runtime's threads may still be spinning
            call()
            until = time.perf_counter() + seconds / rounds
            while (began := time.perf_counter()) < until:
                call()
                times[name].append(1000 * (time.perf_counter() - began))
    return {name: statistics.median(values) for name, values in times.items()}


def trained(command: str, *arguments: object, run: Path = RUN) -> dict:
    """The metrics of a run whose folder is not kept."""
    with TemporaryDirectory() as out:
        return mobilenets(command, *arguments, "--out", out, run=run)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
