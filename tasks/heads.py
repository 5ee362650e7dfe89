"""Every kind of head that a model file can hold."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..engine.model import Head, Model
from ..engine.model_file import load_model
from ..messages import UserError
from ..options import IMAGENET, FilePath
from .attributes.head import AttributesHead
from .classification.head import ClassifierHead
from .classification.imagenet import imagenet_model
from .detection.anchorfree import AnchorFreeHead
from .detection.frcnn import FasterRcnnHead
from .detection.ssd import SsdHead
from .embeddings.head import EmbeddingHead
from .geolocation.head import GeolocationHead

HEAD_KINDS: dict[str, Callable[..., Head]] = {
    head.kind: head
    for head in (
        AnchorFreeHead,
        SsdHead,
        FasterRcnnHead,
        ClassifierHead,
        GeolocationHead,
        AttributesHead,
        EmbeddingHead,
    )
}


def open_model(
    path: FilePath, proposals: int | None = None, backbone: str | None = None, weights: FilePath = "auto"
) -> Model:
    """`backbone` and `weights` say which pretrained classifier `imagenet` stands for."""
    if str(path) == IMAGENET and not Path(path).is_file():
        model = imagenet_model(backbone, str(weights))
    else:
        model = load_model(Path(path), HEAD_KINDS)
    set_proposals(model.heads.values(), proposals)
    return model


def set_proposals(heads: Iterable[Head], proposals: int | None, *, required: bool = True) -> None:
    if proposals is None:
        return
    two_step = [head for head in heads if isinstance(head, FasterRcnnHead)]
    if required and not two_step:
        raise UserError("--proposals is for Faster-RCNN, which this model is not.")
    for head in two_step:
        head.proposals = proposals
