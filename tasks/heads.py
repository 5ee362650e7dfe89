"""Every kind of head that a model file can hold."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..engine.model import Head, Model
from ..engine.model_file import load_model
from ..messages import UserError
from ..options import FilePath
from .detection.anchorfree import AnchorFreeHead
from .detection.frcnn import FasterRcnnHead
from .detection.ssd import SsdHead

HEAD_KINDS: dict[str, Callable[..., Head]] = {head.kind: head for head in (AnchorFreeHead, SsdHead, FasterRcnnHead)}


def open_model(path: FilePath, proposals: int | None = None) -> Model:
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
