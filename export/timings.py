"""The timings file of a sweep, and timing a sweep's candidates on another device. Never imports torch."""

import json
import platform
from pathlib import Path
from typing import Any

import msgspec

from ..files import check_outputs, read_text, write_atomically
from ..inference.exported import ExportedNetwork, open_exported
from ..inference.timing import latency_ms
from ..messages import UserError, say
from ..options import ProfileOptions
from ..sizes import Resolution
from ..threads import cores

TIMINGS = "timings.json"
MAX_TIMINGS_BYTES = 5 << 20


class Timing(msgspec.Struct):
    backbone: str
    width: float
    resolution: Resolution
    tasks: list[str]
    mult_adds: int
    parameters: int
    latency_ms: float
    int8: bool = False


class Timings(msgspec.Struct):
    candidates: list[Timing]
    threads: int = 0
    machine: str = ""


def timing_of(network: ExportedNetwork) -> Timing:
    about = network.description
    tasks = [head.task for head in about.heads.values()]
    costs = about.mult_adds or 0, about.parameters or 0, latency_ms(network)
    timing = Timing(about.backbone, about.width, about.resolution, tasks, *costs, about.int8)
    name = f"{timing.backbone} at width {timing.width:g} and {about.size} px" + " in INT8" * about.int8
    say(f"{name}: {timing.latency_ms:.2f} ms")
    return timing


def write_timings(path: Path, timings: list[Timing]) -> dict[str, Any]:
    content = msgspec.to_builtins(Timings(timings, cores(), platform.machine()))
    write_atomically(path, json.dumps(content, indent=1).encode())
    return content | {"files": [str(path)]}


def read_timings(path: Path) -> list[Timing]:
    path = path / TIMINGS if path.is_dir() else path
    try:
        return msgspec.json.decode(read_text(path, MAX_TIMINGS_BYTES), type=Timings).candidates
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"--timings {path} is not the {TIMINGS} that `profile` writes: {error}") from error


def time_candidates(folder: Path, options: ProfileOptions) -> dict[str, Any]:
    files = sorted(folder.glob("[!.]*.onnx"))
    if not files:
        raise UserError(f"{folder} holds no ONNX files. `profile --sweep --keep-candidates` writes them.")
    out = Path(options.out or folder) / TIMINGS
    check_outputs([out], overwrite=options.overwrite)
    return write_timings(out, [timing_of(open_exported(file)) for file in files])
