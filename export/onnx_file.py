"""Writes ONNX."""

from typing import Any

import onnx
import torch
from onnxscript import opset18 as op
from torch import Tensor, nn

from ..inference.runtimes import INPUT, METADATA_KEY
from .graph import Converter, quietly
from .onnx_boxes import append_nms
from .quantising import Operators

OPSET = 18
# The oldest that this opset allows, so that old runtimes on devices open the file.
IR_VERSION = 8


def _hard_sigmoid(features: Any) -> Any:
    """OpenCV's DNN gives wrong results for the HardSigmoid operator in squeeze-excite, without an error."""
    return op.Clip(op.Add(op.Mul(features, 1 / 6), 0.5), 0.0, 1.0)


def _operator(kind: str, dtype: torch.dtype, values: Tensor, *inputs: Tensor, **attributes: Any) -> Tensor:
    return torch.onnx.ops.symbolic(kind, (values, *inputs), attributes, dtype=dtype, shape=values.shape)


def _grid(scale: float, zero: int) -> tuple[Tensor, Tensor]:
    return torch.full((), scale), torch.full((), zero, dtype=torch.uint8)


class OnnxOperators(Operators):
    """Unsigned activations, which ONNX Runtime's kernels for x86 need."""

    # With all 8 bits, x86 processors without VNNI overflow, and the file must be right everywhere.
    largest_weight = 64
    bias_type = torch.int32

    @staticmethod
    def quantised(values: Tensor, scale: float, zero: int) -> Tensor:
        return _operator("QuantizeLinear", torch.uint8, values, *_grid(scale, zero))

    @staticmethod
    def dequantised(whole: Tensor, scale: float, zero: int) -> Tensor:
        return _operator("DequantizeLinear", torch.float32, whole, *_grid(scale, zero))

    @staticmethod
    def weights(stored: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
        return _operator("DequantizeLinear", torch.float32, stored, scales, zeros, axis=0)


class OnnxConverter(Converter):
    format, package, operators = "onnx", "onnxscript", OnnxOperators

    def _traced(self, module: nn.Module) -> onnx.ModelProto:
        about = self.description
        names = [about.tensor_name(name, part) for name, head in about.heads.items() for part in head.kind.tensors]
        with quietly():
            program = torch.onnx.export(
                module,
                **self.traced_inputs(),
                input_names=[INPUT],
                output_names=names,
                opset_version=OPSET,
                custom_translation_table={torch.ops.aten.hardsigmoid.default: _hard_sigmoid},
                verbose=False,
            )
        assert program
        model = program.model_proto
        graph = model.graph
        # The exporter notes each node's source line, with the paths of this machine.
        for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
            part.ClearField("metadata_props")
        return model

    def converted(self, module: nn.Module, int8: bool) -> bytes:
        model, about = self._traced(module), self.description
        for name, head in about.heads.items():
            if about.nms and head.has_boxes:
                append_nms(model.graph, about, name)
        order = [about.tensor_name(*output) for output in about.outputs()]
        model.graph.output.sort(key=lambda output: order.index(output.name))
        model.ir_version, model.producer_name = IR_VERSION, "mobilenets"
        used = [opset for opset in model.opset_import if not opset.domain]
        model.ClearField("opset_import")
        model.opset_import.extend(used)
        model.ClearField("metadata_props")
        onnx.checker.check_model(model)
        onnx.helper.set_model_props(model, {METADATA_KEY: self.described(model.SerializeToString(), int8).decode()})
        return model.SerializeToString()
