"""Evens out the channels of each map, which INT8 makes share one scale (Nagel et al., 2019)."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, cast

import torch
from scipy.cluster.hierarchy import DisjointSet
from torch import Tensor
from torch.fx import GraphModule, Interpreter, Node

from .layers import ADDITION, MOVES, aten, is_convolution, is_relu

MOST_GAIN = 16
# At 1 all channels would peak alike, and the readers' weights would take the whole spread.
STRENGTH = 0.5


class _Peaks(Interpreter):
    """Notes the largest magnitude in each channel of each map."""

    def __init__(self, module: GraphModule) -> None:
        super().__init__(module)
        self.peaks: dict[Node, Tensor] = {}

    def run_node(self, node: Node) -> Any:
        value = super().run_node(node)
        if (is_convolution(node) or _keeps_scale(node)) and value.ndim == 4:
            peak = value.abs().amax((0, 2, 3))
            self.peaks[node] = peak.maximum(self.peaks.get(node, peak))
        return value


@torch.no_grad()
def equalise(module: GraphModule, pictures: Sequence[Tensor]) -> None:
    """Changes the weights, and not the outputs for these pictures."""
    measured = _Peaks(module)
    for pixels in pictures:
        measured.run(pixels, enable_io_processing=False)
    for maps in _joined_maps(list(module.graph.nodes)):
        writers = [node for node in maps if not _keeps_scale(node)]
        readers = [reader for node in maps for reader in node.users if is_convolution(reader)]
        if readers and all(map(is_convolution, writers)) and all(_owns_weights(own) for own in writers + readers):
            _scale(module, maps, _gains({node: measured.peaks[node] for node in maps}))
    module.recompile()


def _keeps_scale(node: Node) -> bool:
    adds_maps = node.target is ADDITION and all(isinstance(own, Node) for own in node.args)
    return adds_maps or is_relu(node) or node.target in MOVES


def _owns_weights(layer: Node) -> bool:
    return len(layer.all_input_nodes[1].users) == 1


def _joined_maps(nodes: list[Node]) -> list[list[Node]]:
    """Each group must be scaled as one, such as all the maps along a chain of shortcuts."""
    groups = DisjointSet(nodes)
    for node in filter(_keeps_scale, nodes):
        for given in node.all_input_nodes:
            groups.merge(node, given)
    return [sorted(group) for group in groups.subsets()]


def _gains(peaks: dict[Node, Tensor]) -> Tensor:
    kept = [peak for node, peak in peaks.items() if not all(map(is_relu, node.users))]
    highest = torch.stack(kept).amax(0)
    gains = ((highest.max() / highest).nan_to_num(1, posinf=1) ** STRENGTH).clamp(max=MOST_GAIN)
    for node, peak in peaks.items():
        if node.target is aten.hardtanh.default:
            gains = gains.minimum(cast(float, node.args[2]) / peak)
    return gains


def _scale(module: GraphModule, maps: list[Node], gains: Tensor) -> None:
    for node in maps:
        for stored in node.all_input_nodes[1:] if is_convolution(node) else ():
            attrgetter(str(stored.target))(module).movedim(0, -1).mul_(gains)
        for reader in [own for own in node.users if not _keeps_scale(own)]:
            if is_convolution(reader):
                weight = attrgetter(str(reader.all_input_nodes[1].target))(module)
                by_group = gains.view(-1, 1, weight.shape[1], 1, 1)
                weight.unflatten(0, (len(by_group), -1)).div_(by_group)
                continue
            module.register_buffer(name := f"{node.name}_losses", 1 / gains[:, None, None])
            with module.graph.inserting_before(reader):
                restored = module.graph.call_function(aten.mul.Tensor, (node, module.graph.get_attr(name)))
            reader.replace_input_with(node, restored)
