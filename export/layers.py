"""Which layers and tensors of a traced graph are in INT8. The rule is the same for every format."""

import torch
from torch.fx import Graph, Node

aten = torch.ops.aten
ADDITION = aten.add.Tensor
# These only move values, so their result is on their input's grid.
MOVES = (aten.pad.default, aten.upsample_nearest2d.vec)
# A last layer with more weights would be a large part of the file.
MOST_FLOAT_WEIGHTS = 2**18


def is_layer(node: Node) -> bool:
    """A convolution or a linear layer, with weights that are stored as they are."""
    return node.target in (aten.conv2d.default, aten.linear.default) and node.all_input_nodes[1].op == "get_attr"


def is_convolution(node: Node) -> bool:
    return is_layer(node) and node.target is aten.conv2d.default


def is_relu(node: Node) -> bool:
    """With or without an upper limit. A grid that starts at 0 does its work."""
    return node.target is aten.relu.default or (node.target is aten.hardtanh.default and node.args[1:2] == (0,))


def inner_nodes(graph: Graph) -> set[Node]:
    """Those whose maps or features another layer reads. Scores and boxes for each anchor have three axes."""
    inner: set[Node] = set()
    for node in reversed(graph.nodes):
        if is_layer(node) or (node in inner and _axes(node) != 3):
            inner.update(node.all_input_nodes)
    return inner


def int8_layers(graph: Graph) -> list[Node]:
    """All but small last layers: in float, their scores and boxes keep every digit at little cost."""
    inner, layers = inner_nodes(graph), filter(is_layer, graph.nodes)
    return [node for node in layers if node in inner or _weights(node) > MOST_FLOAT_WEIGHTS]


def int8_tensors(graph: Graph) -> set[Node]:
    """What INT8 layers read and give, and what is added or moved between them."""
    inner, tensors = inner_nodes(graph), set()
    for layer in int8_layers(graph):
        tensors |= {layer.all_input_nodes[0], activated(layer)}
    for node in graph.nodes:
        if node in inner and node.target in (ADDITION, *MOVES) and tensors.issuperset(node.all_input_nodes):
            tensors.add(activated(node))
    return tensors


def activated(node: Node) -> Node:
    """The ReLU that alone reads the node, or else the node."""
    return next(iter(node.users)) if len(node.users) == 1 and all(map(is_relu, node.users)) else node


def _axes(node: Node) -> int:
    return getattr(node.meta.get("val"), "ndim", 0)


def _weights(layer: Node) -> int:
    return layer.all_input_nodes[1].meta["val"].numel()
