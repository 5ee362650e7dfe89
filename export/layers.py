"""Which layers of a converted graph compute in INT8. The rule is the same for every format."""

from collections.abc import Hashable, Sequence
from enum import Enum
from typing import Any, NamedTuple

Role = Enum("Role", "CONV BETWEEN OTHER")
# Outside the INT8 layers, weights are stored in 8 bits from this many on.
SMALLEST_WEIGHT = 2048


class Layer(NamedTuple):
    handle: Any
    role: Role
    """BETWEEN is an addition, activation, padding or resizing that has an INT8 kernel."""
    inputs: Sequence[Hashable]
    output: Hashable
    cells: int
    """Of its output map, or 0 where that is no map."""


def inner_layers(layers: Sequence[Layer], float_layers: int) -> list[Any]:
    """The handles, from the first convolution after `float_layers` up to the predictors.

    Those stay in float with all that follows, so that boxes and scores never share a scale. So do maps of one cell:
    they are cheap, and squeeze-excite's gates quantise badly.
    """
    needed: set[Hashable] = set()
    for layer in reversed(layers):
        if layer.role is Role.CONV or (layer.cells and layer.output in needed):
            needed.update(layer.inputs)
    late = [layer.output for layer in layers if layer.role is Role.CONV][float_layers:]
    chosen = {}
    for layer in layers:
        is_joined = layer.role is Role.BETWEEN and any(given in chosen for given in layer.inputs)
        if (is_joined or layer.output in late) and layer.output in needed and layer.cells > 1:
            chosen[layer.output] = layer.handle
    return list(chosen.values())
