"""Writes LiteRT."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..inference.network import cores
from ..inference.runtimes import INPUT
from ..messages import needs
from .graph import Converter, quietly
from .layers import Layer, Role, inner_layers

CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
BETWEEN_CONVOLUTIONS = ("ADD", "PAD", "RESIZE_NEAREST_NEIGHBOR")


class LiteRtConverter(Converter):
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
            for kind in (kinds.CONV_2D, kinds.FULLY_CONNECTED):
                job.add_weight_only_config(".*", kind, num_bits=8)
            measured = None
            if float_layers is not None:
                for kind, tensor in self._inner_operators(float_layers):
                    job.add_static_config(
                        f"^{re.escape(tensor)};?$", kinds(kind), activation_num_bits=8, weight_num_bits=8
                    )
                measured = job.calibrate(
                    {"serving_default": [{INPUT: pixels[None]} for pixels in calibration]}, num_threads=cores()
                )
            return self.with_archive(bytes(job.quantize(measured).quantized_model), int8=True)

    def _inner_operators(self, float_layers: int) -> list[tuple[str, str]]:
        """The kind and the output's name of each operator to quantise."""
        from ai_edge_litert import schema_py_generated as schema

        model = schema.ModelT.InitFromPackedBuf(self._converted)
        names = {number: name for name, number in vars(schema.BuiltinOperator).items()}
        graph, layers = model.subgraphs[0], []
        for operator in graph.operators:
            kind, output = (
                names[model.operatorCodes[operator.opcodeIndex].builtinCode],
                graph.tensors[operator.outputs[0]],
            )
            role = Role.CONV if kind in CONVOLUTIONS else Role.BETWEEN if kind in BETWEEN_CONVOLUTIONS else Role.OTHER
            cells = math.prod(output.shape[1:3]) if output.shape is not None and len(output.shape) == 4 else 0
            layers.append(Layer((kind, output.name.decode()), role, list(operator.inputs), operator.outputs[0], cells))
        return inner_layers(layers, float_layers)
