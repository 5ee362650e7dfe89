"""The configurations that a sweep times, and how well each is expected to score."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..backbone import timm_models, v1
from ..options import BackboneOptions
from ..sizes import Size
from ..tasks.models import HeadSpec, untrained_model
from .onnx_file import OnnxConverter

# The published ImageNet top-1 of the weights that `--weights auto` takes at width 1, and the widths to try.
GENERATIONS = {
    "v1": (70.9, (0.25, 0.5, 0.75, 1.0)),
    "v2": (72.9, (0.35, 0.5, 0.75, 1.0)),
    "v3-small": (67.7, (0.5, 0.75, 1.0)),
    "v3-large": (75.8, (0.75, 1.0)),
    "v4-small": (73.8, (0.35, 0.5, 1.0)),
}
# Shares of the task's own resolution: the paper's 128, 160, 192 and 224, and one above.
RESOLUTION_SHARES = (4 / 7, 5 / 7, 6 / 7, 1, 9 / 7)
# Points lost for each halving. From the paper's Tables 6 and 7; a narrow backbone also starts from cut-down weights.
WIDTH_COST, RESOLUTION_COST, CUT_DOWN_COST = 10, 7.7, 5


class Candidate(NamedTuple):
    backbone: str
    width: float
    size: Size

    def __str__(self) -> str:
        return f"{self.backbone} at width {self.width:g} and {self.size} px"

    def expected_score(self) -> float:
        """Only its order among other candidates means anything."""
        narrowing = WIDTH_COST * math.log2(self.width) - CUT_DOWN_COST * (self.width < 1)
        return GENERATIONS.get(self.backbone, (70,))[0] + narrowing + RESOLUTION_COST * math.log2(self.size.side / 224)

    def exported(self, heads: Sequence[HeadSpec]) -> bytes:
        return OnnxConverter(untrained_model(heads, *self), nms=True).in_float()


def candidates(fixed: BackboneOptions, own_resolution: int) -> list[Candidate]:
    """All that `fixed` leaves open, the most promising first."""
    usual = {max(32, 32 * round(own_resolution * share / 32)) for share in RESOLUTION_SHARES}
    sizes = [fixed.size] if fixed.size else list(map(Size.of, usual))
    found = [
        Candidate(name, width, size)
        for name in ([fixed.backbone] if fixed.backbone else GENERATIONS)
        for width in ([fixed.width] if fixed.width else GENERATIONS.get(name, (0, [1.0]))[1])
        if fixed.backbone or name in v1.VARIANTS or width in timm_models.widths(name)
        for size in sizes
    ]
    return sorted(found, key=Candidate.expected_score, reverse=True)
