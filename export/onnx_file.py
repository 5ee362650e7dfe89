"""Writes ONNX."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import opset18 as op

from ..inference.runtimes import INPUT, METADATA_KEY
from .graph import Converter, quietly
from .onnx_boxes import append_nms
from .onnx_int8 import quantised, with_small_weights

OPSET = 18
# The oldest that this opset allows, so that old runtimes on devices open the file.
IR_VERSION = 8


def _hard_sigmoid(features: Any) -> Any:
    """OpenCV's DNN gives wrong results for the HardSigmoid operator in squeeze-excite, without an error."""
    return op.Clip(op.Add(op.Mul(features, 1 / 6), 0.5), 0.0, 1.0)


class OnnxConverter(Converter):
    format = "onnx"

    @cached_property
    def _traced(self) -> onnx.ModelProto:
        about = self.description
        names = [about.tensor_name(name, part) for name, head in about.heads.items() for part in head.kind.tensors]
        with quietly():
            program = torch.onnx.export(
                self.graph,
                (torch.cat([self.example] * (1 + self.any_batch)),),  # tracing takes a size of 1 for fixed
                input_names=[INPUT],
                output_names=names,
                opset_version=OPSET,
                dynamic_shapes=({0: "batch"},) if self.any_batch else None,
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

    def in_float(self) -> bytes:
        return self._finished(self._traced, int8=False)

    def in_int8(self, calibration: Sequence[np.ndarray], float_layers: int | None) -> bytes:
        with quietly():
            model = self._traced if float_layers is None else quantised(self._traced, calibration, float_layers)
        return self._finished(with_small_weights(model), int8=True)

    def _finished(self, source: onnx.ModelProto, int8: bool) -> bytes:
        model, about = onnx.ModelProto(), self.description
        model.CopyFrom(source)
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
