"""Each pooled task's defaults."""

from dataclasses import replace
from typing import NamedTuple

from ...datasets.views import Cropping
from ...engine.recipe import Recipe
from ...options import Task
from .head import Layout


class Style(NamedTuple):
    backbone: str
    resolution: int
    layout: Layout
    recipe: Recipe
    cropping: Cropping
    dropout: float = 0.0


# Few pictures a class: new batch statistics and a high rate would damage what the backbone knows.
GENTLE = Style(
    "v4-small",
    224,
    Layout(top=True, grids={32: 1, 16: 1}),
    Recipe("muon", 1e-3, 32, 0.02, pretrained_lr_share=0.15, frozen_stride=8, frozen_norms=True, effort=0.3),
    Cropping(least_area=0.35),
)
# A smile or an earring is small, where it lies matters, and ImageNet teaches little about it.
DETAILED = Style(
    "v4-small",
    128,
    Layout(top=False, grids={32: 2, 16: 4}),
    Recipe("muon", 1e-3, 32, 0.05, pretrained_lr_share=2, frozen_stride=4, effort=0.4),
    Cropping(least_area=0.75, most_aspect=1.1),
    dropout=0.2,
)
STYLES: dict[Task, Style] = {
    "classify": GENTLE._replace(backbone="v3-large"),
    "geolocate": GENTLE,
    "attributes": DETAILED,
    "embed": DETAILED._replace(resolution=112, recipe=replace(DETAILED.recipe, effort=1)),
}
