"""The configurations that a sweep times, and how well each is expected to score."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..backbone import timm_models, v1
from ..engine.model import Model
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
# Half of export's default tolerance.
INT8_COST = 0.5


class Candidate(NamedTuple):
    backbone: str
    width: float
    size: Size
    int8: bool = False

    def __str__(self) -> str:
        return f"{self.backbone} at width {self.width:g} and {self.size} px" + " in INT8" * self.int8

    @property
    def file_name(self) -> str:
        return f"{self.backbone}-{self.width:g}-{self.size}{'-int8' * self.int8}.onnx"

    def expected_score(self) -> float:
        """Only its order among other candidates means anything."""
        narrowing = WIDTH_COST * math.log2(self.width) - CUT_DOWN_COST * (self.width < 1)
        shrinking = RESOLUTION_COST * math.log2(self.size.side / 224) - INT8_COST * self.int8
        return GENERATIONS.get(self.backbone, (70,))[0] + narrowing + shrinking

    def model(self, heads: Sequence[HeadSpec]) -> Model:
        return untrained_model(heads, self.backbone, self.width, self.size)

    def exported(self, heads: Sequence[HeadSpec]) -> bytes:
        converter = OnnxConverter(self.model(heads), nms=True)
        noise = np.random.default_rng(0).integers(256, size=self.size.batch(), dtype=np.uint8)
        return converter.in_int8(list(noise)) if self.int8 else converter.in_float()


def candidates(fixed: BackboneOptions, own_resolution: int, int8: bool) -> list[Candidate]:
    """All that `fixed` leaves open, the most promising first. With `int8`, each comes in both forms."""
    usual = {max(32, 32 * round(own_resolution * share / 32)) for share in RESOLUTION_SHARES}
    sizes = [fixed.size] if fixed.size else list(map(Size.of, usual))
    found = [
        Candidate(name, width, size, form)
        for name in ([fixed.backbone] if fixed.backbone else GENERATIONS)
        for width in ([fixed.width] if fixed.width else GENERATIONS.get(name, (0, [1.0]))[1])
        if fixed.backbone or name in v1.VARIANTS or width in timm_models.widths(name)
        for size in sizes
        for form in {False, int8}
    ]
    return sorted(found, key=Candidate.expected_score, reverse=True)
