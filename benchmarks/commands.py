"""Seconds of every command and of its Python function, on a small and a large generated input.

Training is cut to its first step, which leaves start-up, reading, validation and the report. The functions run in one
process that has already imported torch.
"""

import contextlib
import io
import itertools
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from common import RUN, machine, row

import mobilenets
import mobilenets.api.training
from mobilenets.datasets.demo import singles as demo
from mobilenets.datasets.demo.scenes import write_demo_set

SIZES = {"small": {"train": 40, "val": 10}, "large": {"train": 1000, "val": 200}}
WRITERS = {
    "boxes": write_demo_set,
    "kinds": demo.write_class_demo,
    "places": demo.write_place_demo,
    "looks": demo.write_attribute_demo,
}
TASKS = '[heads.a]\ntask = "detect"\ndata = "boxes"\n[heads.b]\ntask = "classify"\ndata = "kinds"'
ONE_STEP = {"minutes": 0.001}
# A name, the command, its positional arguments and its flags. What a row writes goes to NAME-cli and NAME-api.
ROWS = [
    ("inspect", "inspect", [], {"data": "boxes"}),
    ("detect", "detect", [], {"data": "boxes", "out": "detect-{}"} | ONE_STEP),
    ("classify", "classify", [], {"data": "kinds"} | ONE_STEP),
    ("geolocate", "geolocate", [], {"data": "places"} | ONE_STEP),
    ("attributes", "attributes", [], {"data": "looks", "out": "looks-{}"} | ONE_STEP),
    ("distill", "distill", [], {"data": "looks", "teacher": "looks-cli/model.pt"} | ONE_STEP),
    ("multitask", "multitask", ["tasks.toml"], ONE_STEP),
    ("export", "export", ["detect-{}/model.pt"], {"data": "boxes"}),
    ("evaluate model.pt", "evaluate", ["detect-cli/model.pt"], {"data": "boxes"}),
    ("evaluate ONNX", "evaluate", ["detect-cli/model.onnx"], {"data": "boxes"}),
    ("predict model.pt", "predict", ["detect-cli/model.pt", "boxes/val"], {}),
    ("predict ONNX", "predict", ["detect-cli/model.onnx", "boxes/val"], {}),
    ("profile ONNX", "profile", ["detect-cli/model.onnx"], {}),
]


def seconds(way: str, command: str, arguments: list[str], options: dict) -> str:
    arguments = [argument.format(way) for argument in arguments]
    options = {name: value.format(way) if isinstance(value, str) else value for name, value in options.items()}
    began = time.perf_counter()
    if way == "cli":
        flags = itertools.chain.from_iterable((f"--{name}", str(value)) for name, value in options.items())
        subprocess.run([sys.executable, RUN, command, *arguments, *flags], check=True, capture_output=True)
    else:
        with contextlib.redirect_stderr(io.StringIO()):
            result = getattr(mobilenets, command)(*arguments, **options)
            list(result if isinstance(result, Iterator) else ())
    return f"{time.perf_counter() - began:.1f}"


print(machine())
mobilenets.prepare_process()
with TemporaryDirectory() as folder:
    for size, counts in SIZES.items():
        for name, write in WRITERS.items():
            write(Path(folder, size, name), counts)
        Path(folder, size, "tasks.toml").write_text(TASKS)
    row("command", *(f"{size}, {way}" for size in SIZES for way in ("command", "function")))
    for name, *call in ROWS:
        cells = []
        for size in SIZES:
            with contextlib.chdir(Path(folder, size)):
                cells += [seconds(way, *call) for way in ("cli", "api")]
        row(name, *cells)
