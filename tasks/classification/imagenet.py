"""The classifier that pretrained weights came with, as a model."""

import torch

from ...backbone.classifier import published_classifier
from ...backbone.pretrained import starting_backbone
from ...datasets.names import imagenet_names
from ...engine.model import Model
from ...inference.description import TrainedOn
from ...messages import UserError
from ...sizes import Size
from ..linear.head import PUBLISHED
from .head import ClassifierHead

RESOLUTION = 224


def imagenet_model(backbone_name: str | None, weights: str) -> Model:
    backbone, _, checkpoint = starting_backbone(backbone_name, None, weights, "v4-small")
    published = published_classifier(backbone, checkpoint) if checkpoint else None
    if not published or published.weight is None or published.bias is None:
        raise UserError(f"--weights {weights} hold no classifier of ImageNet's 1,000 classes.")
    names = imagenet_names()
    ids = {name: id for id, name in names.items()}
    head = ClassifierHead(backbone, list(names.values()), ids, **PUBLISHED._asdict())
    assert head.top
    head.top.load_state_dict(published.top)
    head.take_rows(published.weight, published.bias, torch.arange(len(names)))
    head.trained_on = TrainedOn(pictures="")
    model = Model(backbone, Size.of(RESOLUTION), "crop")
    model.set_head("classify", head)
    return model.eval()
