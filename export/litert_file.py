"""Writes LiteRT."""

import torch
from torch import nn
from torch.fx import GraphModule

from ..inference.runtimes import INPUT
from .graph import Converter, quietly
from .layers import aten, inner_nodes
from .quantising import Operators

# The converter would spread one scale across these, and clip or flatten the features that they pool and join.
SPREADING = (aten.avg_pool2d.default, aten.adaptive_avg_pool2d.default, aten.cat.default)


class LiteRtOperators(Operators):
    weight_type = torch.float32


class LiteRtConverter(Converter):
    format, package, operators = "litert", "litert_torch", LiteRtOperators

    def functional_graph(self) -> GraphModule:
        """Between a doubling and a halving, which have no scale, an operator stays in float."""
        module = super().functional_graph()
        graph, inner = module.graph, inner_nodes(module.graph)
        for node in [node for node in graph.nodes if node in inner and node.target in SPREADING]:
            with graph.inserting_before(node):
                for given in node.all_input_nodes:
                    node.replace_input_with(given, graph.call_function(aten.mul.Tensor, (given, 2.0)))
            readers = list(node.users)
            with graph.inserting_after(node):
                halved = graph.call_function(aten.mul.Tensor, (node, 0.5))
            for reader in readers:
                reader.replace_input_with(node, halved)
        return module

    def converted(self, module: nn.Module, int8: bool) -> bytes:
        with quietly():
            from litert_torch import convert
            from litert_torch.quantize import pt2e_quantizer as pt2e
            from litert_torch.quantize.quant_config import QuantConfig

            # Only when told of a static quantiser does it turn the pairs into INT8 kernels.
            static = QuantConfig(pt2e.PT2EQuantizer().set_global(pt2e.get_symmetric_quantization_config()))
            inputs = {INPUT: self.example}
            content = convert(module, sample_kwargs=inputs, quant_config=static if int8 else None).model_content()
        return self.with_archive(bytes(content), int8)
