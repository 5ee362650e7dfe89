"""Untrained models, whose cost and latency can be measured."""

from collections.abc import Sequence
from typing import NamedTuple

from ..backbone.build import build_backbone
from ..backbone.contract import Backbone, BackboneSpec
from ..engine.model import Head, Model
from ..messages import UserError
from ..options import ProfileOptions, Task
from .attributes.head import AttributesHead
from .classification.head import ClassifierHead
from .detection.frameworks import FRAMEWORKS
from .embeddings.head import EmbeddingHead
from .geolocation.head import GeolocationHead
from .geolocation.s2 import token
from .heads import set_proposals
from .pooled.head import PUBLISHED
from .pooled.styles import STYLES

PAPER_OUTPUTS: dict[Task, int] = {"detect": 90, "classify": 120, "geolocate": 1000, "attributes": 40, "embed": 128}
IMAGENET_CLASSES = 1000


class HeadPlan(NamedTuple):
    task: Task | None
    """None for the classifier that the architecture was published with."""
    framework: str | None = None
    outputs: int | None = None
    proposals: int | None = None

    @classmethod
    def of(cls, options: ProfileOptions) -> "HeadPlan":
        if options.framework and options.task not in (None, "detect"):
            raise UserError(f"--framework is for --task detect, not {options.task}.")
        return cls(
            "detect" if options.framework else options.task, options.framework, options.classes, options.proposals
        )

    def defaults(self) -> tuple[str, int]:
        if self.task == "detect":
            framework = FRAMEWORKS[self.framework or "anchorfree"]
            return framework.backbone, framework.resolution
        return STYLES[self.task][:2] if self.task else ("v1", STYLES["classify"].resolution)

    def head(self, backbone: Backbone, resolution: int) -> Head:
        count = self.outputs or (PAPER_OUTPUTS[self.task] if self.task else IMAGENET_CLASSES)
        names = list(map(str, range(count)))
        if self.task == "detect":
            head = FRAMEWORKS[self.framework or "anchorfree"].head(backbone, {name: int(name) for name in names})
            set_proposals([head], self.proposals, required=False)
            return head
        layout = STYLES[self.task].layout.within(resolution) if self.task else PUBLISHED
        if self.task == "geolocate":
            return GeolocationHead(
                backbone, {token(2 * number + 1): [0.0, number % 180] for number in range(count)}, *layout
            )
        if self.task == "embed":
            return EmbeddingHead(backbone, count, *layout)
        return (AttributesHead if self.task == "attributes" else ClassifierHead)(backbone, names, *layout)


def blank_model(plans: Sequence[HeadPlan], backbone: str | None, width: float | None, resolution: int | None) -> Model:
    default_backbone, default_resolution = plans[0].defaults()
    model = Model(
        build_backbone(BackboneSpec(backbone or default_backbone, width or 1)), resolution or default_resolution
    )
    for number, plan in enumerate(plans):
        model.set_head(f"{plan.task or 'classify'}{number or ''}", plan.head(model.backbone, model.resolution))
    return model.eval()
