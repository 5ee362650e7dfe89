"""Writes ExecuTorch, for its XNNPACK backend."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..messages import needs
from .graph import Converter, Graph, quietly
from .layers import SMALLEST_WEIGHT, Layer, Role, inner_layers

BETWEEN_CONVOLUTIONS = ("aten.add", "aten.relu", "aten.hardtanh")


class _InOrder(nn.Module):
    """The runtime's outputs have no names."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.named = graph  # torch.export keeps the name `graph` for itself

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(output.contiguous() for output in self.named(pixels).values())


class ExecuTorchConverter(Converter):
    format = "executorch"
    ladder = (5, None)  # each takes most of a minute to lower

    def in_float(self) -> bytes:
        return self.with_archive(self._lowered(_InOrder(self.graph)), int8=False)

    def in_int8(self, calibration: Sequence[np.ndarray], float_layers: int | None) -> bytes:
        with needs("executorch"), quietly():
            from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
            from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
            from torchao.quantization.pt2e.quantizer import ComposableQuantizer

            module = torch.export.export(_InOrder(self.graph), (self.example,)).module()
            layers = [_layer(node) for node in module.graph.nodes]
            inner = set() if float_layers is None else set(inner_layers(layers, float_layers))
            configs = (xnnpack.get_symmetric_quantization_config(True, is_dynamic=own) for own in (False, True))
            static, dynamic = (xnnpack.XNNPACKQuantizer().set_global(config) for config in configs)
            static.set_filter_function(lambda node: node.name in inner or node.op == "get_attr")
            # XNNPACK has no layers with only their weights in 8 bits. Its nearest measures each input as it comes.
            dynamic.set_filter_function(lambda node: node.name not in inner and not _is_thin(node))
            observed = prepare_pt2e(module, ComposableQuantizer([static, dynamic]))
            for pixels in calibration:
                observed(torch.tensor(pixels[None]))
            return self.with_archive(self._lowered(convert_pt2e(observed)), int8=True)

    def _lowered(self, module: nn.Module) -> bytes:
        with needs("executorch"), quietly():
            from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
            from executorch.exir import to_edge_transform_and_lower

            program = torch.export.export(module, (self.example,))
            return to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()]).to_executorch().buffer


def _layer(node: Any) -> Layer:
    kind, shape = str(node.target), getattr(node.meta.get("val"), "shape", ())
    between = Role.BETWEEN if kind.startswith(BETWEEN_CONVOLUTIONS) else Role.OTHER
    role = Role.CONV if kind.startswith("aten.conv2d") else between
    return Layer(node.name, role, node.all_input_nodes, node, math.prod(shape[2:]) if len(shape) == 4 else 0)


def _is_thin(node: Any) -> bool:
    """A convolution that is depthwise, or has too few weights to be worth shrinking."""
    if not str(node.target).startswith("aten.conv2d"):
        return False
    weight = node.args[1].meta["val"]
    return weight.shape[1] == 1 or weight.numel() < SMALLEST_WEIGHT
