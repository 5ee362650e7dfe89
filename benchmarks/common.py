"""What the benchmarks share: the checkout's package, fresh processes, and a description of the machine."""

import json
import multiprocessing
import os
import runpy
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

RUN = Path(__file__).resolve().parents[1] / "run.py"
runpy.run_path(str(RUN))["load_package"]()


def mobilenets(*arguments: object) -> dict:
    """Runs one of our commands as a user would, and returns its JSON."""
    done = subprocess.run([sys.executable, RUN, *map(str, arguments), "--json"], capture_output=True, text=True)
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
    return f"{os.cpu_count()} cores, {native} native bfloat16, torch {torch.__version__}"
