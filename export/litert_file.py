"""Writes LiteRT."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..inference.runtimes import INPUT
from ..messages import needs
from ..threads import cores
from .graph import Converter, quietly
from .layers import SMALLEST_WEIGHT, Layer, Role, inner_layers

CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
BETWEEN_CONVOLUTIONS = ("ADD", "PAD", "RESIZE_NEAREST_NEIGHBOR")


class _Operator(NamedTuple):
    kind: str
    output_name: str
    weights: int


class LiteRtConverter(Converter):
    format = "litert"

    @cached_property
    def _converted(self) -> bytes:
        with needs("litert"), quietly():
            import litert_torch

            return bytes(litert_torch.convert(self.graph, sample_kwargs={INPUT: self.example}).model_content())

    def in_float(self) -> bytes:
        return self.with_archive(self._converted, int8=False)

    def in_int8(self, calibration: Sequence[np.ndarray], float_layers: int | None) -> bytes:
        with needs("litert"), quietly():
            from ai_edge_quantizer import qtyping, quantizer

            job, kinds = quantizer.Quantizer(bytearray(self._converted)), qtyping.TFLOperationName
            layers = self._layers()
            inner = [] if float_layers is None else inner_layers(layers, float_layers)
            for operator in (layer.handle for layer in layers):
                scope = f"^{re.escape(operator.output_name)};?$"
                if operator in inner:
                    job.add_static_config(scope, kinds(operator.kind), activation_num_bits=8, weight_num_bits=8)
                elif operator.weights >= SMALLEST_WEIGHT:  # with only its weights in 8 bits, a layer is far slower
                    job.add_dynamic_config(scope, kinds(operator.kind), num_bits=8)
            pictures = {"serving_default": [{INPUT: pixels[None]} for pixels in calibration]}
            measured = job.calibrate(pictures, num_threads=cores()) if inner else None
            return self.with_archive(bytes(job.quantize(measured).quantized_model), int8=True)

    def _layers(self) -> list[Layer]:
        from ai_edge_litert import schema_py_generated as schema

        model = schema.ModelT.InitFromPackedBuf(self._converted)
        names = {number: name for name, number in vars(schema.BuiltinOperator).items()}
        tensors, layers = model.subgraphs[0].tensors, []
        for node in model.subgraphs[0].operators:
            kind, output = names[model.operatorCodes[node.opcodeIndex].builtinCode], tensors[node.outputs[0]]
            role = Role.CONV if kind in CONVOLUTIONS else Role.BETWEEN if kind in BETWEEN_CONVOLUTIONS else Role.OTHER
            cells = math.prod(output.shape[1:3]) if output.shape is not None and len(output.shape) == 4 else 0
            weights = math.prod(tensors[node.inputs[1]].shape) if kind in ("CONV_2D", "FULLY_CONNECTED") else 0
            operator = _Operator(kind, output.name.decode(), weights)
            layers.append(Layer(operator, role, list(node.inputs), node.outputs[0], cells))
        return layers
