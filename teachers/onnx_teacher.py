"""An ONNX file that another tool wrote, as a teacher."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..inference.runtimes import onnx_session
from ..messages import UserError
from ..options import TeacherOptions
from ..threads import cores, in_order
from .outside import Facts, OutsideNetwork
from .teacher import Teacher

TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


def onnx_teacher(path: Path, options: TeacherOptions) -> Teacher:
    try:
        session = onnx_session(path, widen=True)
    except Exception as error:  # ONNX Runtime has many error types
        raise UserError(f"--teacher {path} is not a valid ONNX file: {error!s:.200}") from error
    options.note_unused(["teacher_arch"], "the file holds the architecture")
    given, outputs = session.get_inputs(), [output.name for output in session.get_outputs()]
    shape = [side if isinstance(side, int) and side > 0 else None for side in given[0].shape] if given else []
    if len(given) != 1 or len(shape) != 4 or 3 not in (shape[1], shape[3]) or given[0].type not in TYPES:
        raise UserError(f"--teacher {path} must take one batch of colour pictures, and nothing else.")
    wanted = options.teacher_head or (outputs[0] if len(outputs) == 1 else None)
    if wanted not in outputs:
        raise UserError(f"Choose the output of {path} to learn with --teacher-head: {', '.join(outputs)}.")
    name, dtype, channels_first = given[0].name, TYPES[given[0].type], shape[1] == 3
    fixed_batch, side_by_side = shape[0], onnx_session(path, threads=1, widen=True)

    def run(part: np.ndarray, where: Any = side_by_side) -> np.ndarray:
        padded = np.resize(part, (fixed_batch or len(part), *part.shape[1:]))
        return where.run([wanted], {name: padded})[0][: len(part)]

    def forward(pixels: Tensor) -> Tensor:
        pixels = pixels if channels_first else pixels.permute(0, 2, 3, 1)
        array = np.ascontiguousarray(pixels.round() if dtype is np.uint8 else pixels, dtype)
        parts = np.split(array, range(fixed_batch or 1, len(array), fixed_batch or 1))
        results = list(in_order(run, parts, 2 * cores())) if len(parts) > 1 else [run(array, session)]
        return torch.from_numpy(np.concatenate(results))

    facts = Facts(size=shape[2], norm="0..255" if dtype is np.uint8 else None)
    network = OutsideNetwork(forward, facts, options)
    side = network.description.size.width
    input_shape = [1, 3, side, side] if channels_first else [1, side, side, 3]
    return Teacher(network, "ONNX Runtime", *_cost(path, name, input_shape))


def _cost(path: Path, input_name: str, input_shape: list[int]) -> tuple[int | None, int]:
    """Mult-adds, where the shapes can be inferred, and parameters."""
    import onnx

    model = onnx.load(path, load_external_data=False)
    dimensions = next(given for given in model.graph.input if given.name == input_name).type.tensor_type.shape.dim
    batch = dimensions[0].dim_value or 1
    for dimension, size in zip(dimensions, [batch, *input_shape[1:]], strict=True):
        dimension.dim_value = size
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    shapes = {value.name: [side.dim_value for side in value.type.tensor_type.shape.dim] for value in values}
    shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    counts = []
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm", "MatMul"):
            given, weight = (shapes.get(name, [0, 0]) for name in node.input[:2])
            summed = weight[1:] if node.op_type == "Conv" else given[-1:]
            counts.append(math.prod(shapes.get(node.output[0]) or [0]) * math.prod(summed) // batch)
    return sum(counts) if counts and all(counts) else None, sum(math.prod(tensor.dims) for tensor in graph.initializer)
