"""Each export format's own runtime, behind one small interface."""

import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..messages import needs
from ..threads import cores

# Pixels (1, height, width, 3) -> the outputs, in order.
Run = Callable[[np.ndarray], list[np.ndarray]]
METADATA_KEY, DESCRIPTION_FILE = "mobilenets", "mobilenets.json"
INPUT = "pixels"
ERRORS_ONLY = 3


def onnx_runtime() -> Any:
    """The module, with its telemetry off."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def onnx_session(
    model: bytes | Path, threads: int = 0, constants: dict[str, np.ndarray] | None = None, *, widen: bool = False
) -> Any:
    """`constants` replace initialisers of the file. `widen` turns 8-bit weights to float once, not in every run."""
    onnxruntime = onnx_runtime()
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = ERRORS_ONLY + 1  # errors arrive as exceptions
    settings.intra_op_num_threads = threads or (cores() if cores() < (os.cpu_count() or 1) else 0)
    # Between runs, spinning threads would take the cores from decoding.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    settings.add_session_config_entry("session.disable_quant_qdq", str(int(widen)))
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(value) for name, value in (constants or {}).items()}
    for name, value in values.items():
        settings.add_initializer(name, value)
    session = onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])
    session.borrowed_values = values  # the session does not copy them
    return session


def onnx_metadata(content: bytes) -> str | None:
    """Our description, which is the last entry of the file: finding it there saves loading the graph twice."""
    start = content.rfind(b'{"resolution":')
    return content[start : content.rindex(b"}") + 1].decode() if start >= 0 else None


def appended_description(file: Any) -> str | None:
    """LiteRT and ExecuTorch files end with a ZIP archive of their description and labels."""
    if not zipfile.is_zipfile(file):
        return None
    with zipfile.ZipFile(file) as archive:
        entry = next((entry for entry in archive.infolist() if entry.filename == DESCRIPTION_FILE), None)
        return archive.read(entry).decode() if entry and entry.compress_type == zipfile.ZIP_STORED else None


def litert_run(content: bytes, outputs: list[str]) -> Run:
    with needs("litert"):
        from ai_edge_litert.interpreter import Interpreter

    runner = Interpreter(model_content=content, num_threads=cores()).get_signature_runner()

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        by_name = runner(**{INPUT: pixels})
        return [by_name[name] for name in outputs]

    return run


def executorch_run(content: bytes) -> Run:
    with needs("executorch"):
        import torch
        from executorch.runtime import Runtime

    program = Runtime.get().load_program(content)
    method = program.load_method("forward")

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        assert program and method  # the method lives in the program's memory
        return [output.numpy().copy() for output in method.execute([torch.tensor(pixels)])]

    return run
