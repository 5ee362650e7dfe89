"""Tunes the quantised network against the float one, a layer at a time, on pictures without labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from .layers import MOVES, inner_nodes, int8_layers, int8_tensors, is_layer
from .rounding import Grid, Weights, best_grid, fitted

# For each node, what it gives for each picture.
Values = dict[Node, list[Any]]
ROWS_A_WEIGHT, LEAST_ROWS, MOST_ROWS = 32, 4096, 16384
# Runtimes hold a bias in 32 bits, in steps of the input's scale times the weights'.
MOST_BIAS = 2**29
LEAST_SCALE = 1e-8


@dataclass
class Tuning:
    grids: dict[Node, Grid] = field(default_factory=dict)
    weights: dict[str, Weights] = field(default_factory=dict)
    """By the name of the float weights."""


def weight_name(layer: Node) -> str:
    return str(layer.all_input_nodes[1].target)


@torch.no_grad()
def tune(module: GraphModule, pictures: Sequence[Tensor], largest_weight: int) -> Tuning:
    """Each layer reads what the quantised layers before it give, and is fitted to give what the float layer does."""
    graph, tuning, random = module.graph, Tuning(), torch.Generator().manual_seed(0)
    inner, layers, tensors = inner_nodes(graph), int8_layers(graph), int8_tensors(graph)
    last_readers = {given: node for node in graph.nodes for given in node.all_input_nodes}
    exact: Values = {}
    rounded: Values = {}

    def run(node: Node, values: Values) -> list[Any]:
        if node.op != "call_function":
            return [attrgetter(str(node.target))(module)] * len(pictures) if node.op == "get_attr" else list(pictures)

        def call(index: int) -> Any:
            arguments, named = map_arg((node.args, node.kwargs), lambda given: values[given][index])
            return cast(Any, node.target)(*arguments, **named)

        return list(map(call, range(len(pictures))))

    for node in list(graph.nodes)[:-1]:
        exact[node] = rounded[node] = run(node, exact)
        if is_layer(node):
            source, stored, *_ = node.all_input_nodes
            if weight_name(node) not in tuning.weights:
                rows = _rows(node, exact[stored][0], rounded[source], exact[node], random)
                most = largest_weight if node in layers else None
                tuning.weights[weight_name(node)] = _fit(exact[stored][0], *rows, most, tuning.grids.get(source))
            weight, bias, _ = tuning.weights[weight_name(node)]
            rounded[node] = [node.target(own, weight, bias, *node.args[3:]) for own in rounded[source]]
        elif node in inner:
            rounded[node] = run(node, rounded)
        if node in tensors:
            shared = tuning.grids.get(node.all_input_nodes[0]) if node.target in MOVES else None
            grid = tuning.grids[node] = shared or best_grid(rounded[node])
            rounded[node] = list(map(grid.rounded, rounded[node]))
        for given in node.all_input_nodes:
            if last_readers[given] is node:
                del exact[given], rounded[given]
    return tuning


def _fit(weight: Tensor, inputs: Tensor, wanted: Tensor, most: int | None, grid: Grid | None) -> Weights:
    least_scale = (wanted.abs().amax(1) / (MOST_BIAS * grid.scale if grid else 1)).clamp(min=LEAST_SCALE)
    found = fitted(weight.reshape(len(inputs), -1, inputs.shape[2]), inputs, wanted, most, least_scale)
    return found._replace(values=found.values.reshape(weight.shape))


def _rows(
    layer: Node, weight: Tensor, inputs: list[Tensor], outputs: list[Tensor], random: torch.Generator
) -> tuple[Tensor, Tensor]:
    """For a sample of the layer's places, what it reads and gives there: both (groups, rows, values)."""
    count = math.ceil(min(max(ROWS_A_WEIGHT * weight[0].numel(), LEAST_ROWS), MOST_ROWS) / len(inputs))
    settings = cast(Any, layer).normalized_arguments(None, normalize_to_only_use_kwargs=True).kwargs
    read, given = [], []
    for features, results in zip(inputs, outputs, strict=True):
        if weight.ndim == 4:
            (top, left), results = settings["padding"] * (2 // len(settings["padding"])), results.movedim(1, 3)
            features = F.pad(features, (left, left, top, top))
            for axis in (0, 1):
                gap, stride = settings["dilation"][-axis], settings["stride"][-axis]
                features = features.unfold(2 + axis, gap * (weight.shape[2 + axis] - 1) + 1, stride)[..., ::gap]
            features = features.movedim(1, 3)
        places = results.shape[:-1]
        chosen = torch.unravel_index(torch.randperm(places.numel(), generator=random)[:count], places)
        read.append(features[chosen].flatten(1))
        given.append(results[chosen])
    first, second = (
        torch.cat(own).unflatten(1, (settings.get("groups", 1), -1)).transpose(0, 1) for own in (read, given)
    )
    return first, second
