"""INT8 for ONNX, by ONNX Runtime's quantiser."""

import math
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..inference.runtimes import INPUT, onnx_runtime
from .layers import SMALLEST_WEIGHT, Layer, Role, inner_layers

QUANTISED_KINDS = ("Conv", "Add", "Relu", "Clip", "Resize", "Pad")


def quantised(model: onnx.ModelProto, calibration: Sequence[np.ndarray], float_layers: int) -> onnx.ModelProto:
    onnx_runtime()
    from onnxruntime import quantization

    class Pictures(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self._left = iter(calibration)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(({INPUT: pixels[None]} for pixels in self._left), None)

    with TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        quantization.quantize_static(
            source,
            target,
            Pictures(),
            op_types_to_quantize=list(QUANTISED_KINDS),
            nodes_to_quantize=_inner_nodes(model.graph, float_layers),
            per_channel=True,
            # With 8-bit weights, x86 processors without VNNI overflow, and the file must be right everywhere.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(target)


def _inner_nodes(graph: onnx.GraphProto, float_layers: int) -> list[str]:
    shapes = {value.name: [side.dim_value for side in value.type.tensor_type.shape.dim] for value in graph.value_info}
    layers = []
    for node in graph.node:
        role = Role.CONV if node.op_type == "Conv" else Role.BETWEEN if node.op_type in QUANTISED_KINDS else Role.OTHER
        shape = shapes.get(node.output[0], [])
        cells = math.prod(shape[2:]) if len(shape) == 4 else 0
        layers.append(Layer(node.name, role, node.input, node.output[0], cells))
    return inner_layers(layers, float_layers)


def with_small_weights(source: onnx.ModelProto) -> onnx.ModelProto:
    """Float layers keep their weights in 8 bits, by channel. The runtime widens them once, as it loads the file."""
    model = onnx.ModelProto()
    model.CopyFrom(source)
    graph = model.graph
    weights = {node.input[1] for node in graph.node if node.op_type in ("Conv", "Gemm")}
    for tensor in [tensor for tensor in graph.initializer if tensor.name in weights]:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.size < SMALLEST_WEIGHT or (values.ndim == 4 and values.shape[1] == 1):
            continue
        scale = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True).clip(1e-12) / 127
        tensor.CopyFrom(numpy_helper.from_array(np.rint(values / scale).astype(np.int8), f"{name}/int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}/scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}/whole", f"{name}/scale"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}/int8"], [f"{name}/whole"], to=TensorProto.FLOAT))
    graph.ClearField("value_info")
    return model
