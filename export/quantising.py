"""Rewrites a traced graph with the pairs of quantising and dequantising that runtimes turn into INT8 kernels."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from .layers import activated, is_layer
from .tuning import Tuning, weight_name

SIGNED, SYMMETRIC = (-128, 127, torch.int8), (-127, 127, torch.int8)


class Operators:
    """PyTorch's own, which the mobile converters register and read. A grid's zero is given from 0 to 255."""

    largest_weight = 127
    weight_type, bias_type = torch.int8, torch.float32
    """How the converter wants them stored."""

    @staticmethod
    def quantised(values: Tensor, scale: float, zero: int) -> Tensor:
        return torch.ops.quantized_decomposed.quantize_per_tensor(values, scale, zero - 128, *SIGNED)

    @staticmethod
    def dequantised(whole: Tensor, scale: float, zero: int) -> Tensor:
        return torch.ops.quantized_decomposed.dequantize_per_tensor(whole, scale, zero - 128, *SIGNED)

    @staticmethod
    def weights(stored: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
        if stored.is_floating_point():
            stored = torch.ops.quantized_decomposed.quantize_per_channel(stored, scales, zeros, 0, *SYMMETRIC)
        return torch.ops.quantized_decomposed.dequantize_per_channel(stored, scales, zeros, 0, *SYMMETRIC)


def quantised(module: GraphModule, tuning: Tuning, operators: type[Operators]) -> GraphModule:
    """Uses up `module`."""
    graph = module.graph

    def call(function: Callable[..., Any], *arguments: Any) -> Node:
        return graph.call_function(function, arguments)

    def buffer(tensor: Tensor, name: str) -> Node:
        module.register_buffer(name, tensor.contiguous())
        return graph.get_attr(name)

    def by_channel(values: Tensor, scales: Tensor, dtype: torch.dtype, name: str) -> Node:
        whole = (values.movedim(0, -1) / scales).movedim(-1, 0).round()
        stored, zero_type = (values, torch.int8) if dtype.is_floating_point else (whole.to(dtype), dtype)
        parts = {"stored": stored, "scales": scales, "zeros": torch.zeros(len(scales), dtype=zero_type)}
        return call(operators.weights, *(buffer(tensor, f"{name}_{part}") for part, tensor in parts.items()))

    first_uses: dict[str, str] = {}
    for layer in list(filter(is_layer, graph.nodes)):
        source, name = layer.all_input_nodes[0], first_uses.setdefault(weight_name(layer), layer.name)
        values, bias, scales = tuning.weights[weight_name(layer)]
        with graph.inserting_before(layer):
            weight, offset = buffer(values, f"{name}_weight"), buffer(bias, f"{name}_bias")
            if scales is not None:
                weight = by_channel(values, scales, operators.weight_type, name)
            if scales is not None and not operators.bias_type.is_floating_point:
                steps = scales * tuning.grids[source].scale
                offset = by_channel(bias, steps, operators.bias_type, f"{layer.name}_bias")
        layer.args = (source, weight, offset, *layer.args[3:])
    for node, grid in tuning.grids.items():
        before, readers = node.all_input_nodes[0], list(node.users)
        with graph.inserting_after(node):
            whole = call(operators.quantised, before if activated(before) is node else node, *grid)
        for reader in readers:
            with graph.inserting_before(reader):
                reader.replace_input_with(node, call(operators.dequantised, whole, *grid))
    graph.eliminate_dead_code()
    return GraphModule(module, graph).eval()
