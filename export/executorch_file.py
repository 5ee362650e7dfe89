"""Writes ExecuTorch, for its XNNPACK backend."""

import torch
from torch import Tensor, nn

from .graph import Converter, quietly


class _InOrder(nn.Module):
    """The runtime's outputs have no names."""

    def __init__(self, graph: nn.Module) -> None:
        super().__init__()
        self.named = graph  # torch.export keeps the name `graph` for itself

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(output.contiguous() for output in self.named(pixels).values())


class ExecuTorchConverter(Converter):
    format, package = "executorch", "executorch.exir"

    def converted(self, module: nn.Module, int8: bool) -> bytes:
        with quietly():
            from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
            from executorch.exir import to_edge_transform_and_lower

            program = torch.export.export(_InOrder(module), (self.example,))
            lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
            return self.with_archive(lowered.to_executorch().buffer, int8)
