"""What the three detectors have in common."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec
import torch
from torch import Tensor, nn

from ...engine.model import Head, Maps
from ...inference.description import HeadDescription
from ...inference.overlaps import FAINT_CANDIDATES, Boxes, candidate_count
from ...inference.tiles import Tiling
from ...sizes import Size
from .boxes import clipped, suppress

STARTING_SCORE = 0.01


class DetectionHead(Head):
    task, output = "detect", "detections"
    nms_overlap: ClassVar[float] = 0.6

    def __init__(
        self,
        class_ids: dict[str, int],
        threshold: float = 0.5,
        one_label: bool = False,
        may_overlap: Sequence[str] = (),
        tiles: object = None,
    ) -> None:
        super().__init__()
        self.class_ids, self.threshold = class_ids, threshold
        self.one_label, self.may_overlap = one_label, list(may_overlap)
        self.tiles: Tiling | None = msgspec.convert(tiles, Tiling | None)

    @property
    def classes(self) -> list[str]:
        return list(self.class_ids)

    def settings(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("class_ids", "threshold", "one_label", "may_overlap")}
        return plain | {"tiles": msgspec.to_builtins(self.tiles)}

    @abstractmethod
    def infer(self, maps: Maps, size: Size) -> tuple[Tensor, Tensor]:
        """Boxes (batch, n, 1 or classes, 4) in pixels of the input, and scores (batch, n, classes), before NMS."""

    def description(self) -> HeadDescription:
        return HeadDescription(
            self.task,
            self.classes,
            self.threshold,
            self.nms_overlap,
            output=self.output,
            one_label=self.one_label,
            may_overlap=self.may_overlap,
            tiles=self.tiles,
        )

    def exported(self, outputs: Sequence[Tensor], size: Size) -> Sequence[Tensor]:
        """Boxes are shares of the sides."""
        boxes = (outputs[0] / outputs[0].new_tensor(size * 2)).clamp(0, 1)
        return boxes[:, :, 0] if boxes.shape[2] == 1 else boxes, outputs[1]

    def answers(self, outputs: Sequence[Tensor], size: Size, threshold: float | None, quick: bool) -> list[Any]:
        least, found = self.threshold if threshold is None else threshold, []
        for boxes, scores in zip(*outputs, strict=True):
            candidates = FAINT_CANDIDATES if quick else candidate_count(scores)
            boxes, scores, labels = suppress(
                clipped(boxes, size), scores, least, self.nms_overlap, candidates, most=None
            )
            found.append(Boxes(boxes.double().numpy() / (size * 2), scores.numpy(), labels.numpy()))
        return found

    @abstractmethod
    def class_rows(self) -> list[Tensor]:
        """Views, with the class on the first axis, of every parameter whose shape depends on the classes."""

    @torch.no_grad()
    def take_over(self, trained: "DetectionHead") -> list[str]:
        """Copies all that carries over from a head of the same kind. Returns the classes that both have."""
        by_class = {rows.untyped_storage().data_ptr() for rows in self.class_rows()}
        for ours, theirs in zip(self.state_dict().values(), trained.state_dict().values(), strict=True):
            if ours.untyped_storage().data_ptr() not in by_class:
                ours.copy_(theirs)
        shared = [name for name in self.class_ids if name in trained.class_ids]
        our_labels, their_labels = ([head.classes.index(name) for name in shared] for head in (self, trained))
        for ours, theirs in zip(self.class_rows(), trained.class_rows(), strict=True):
            ours[our_labels] = theirs[their_labels]
        return shared


def predictor(inputs: int, outputs: int, *, scores: bool = False) -> nn.Conv2d:
    """A 1x1 convolution that starts near zero or, for sigmoid scores, near the rarity of objects."""
    conv = nn.Conv2d(inputs, outputs, 1)
    assert conv.bias is not None
    nn.init.normal_(conv.weight, std=0.01)
    nn.init.constant_(conv.bias, math.log(STARTING_SCORE / (1 - STARTING_SCORE)) if scores else 0)
    return conv


def by_anchor(outputs: Sequence[Tensor], values: int) -> Tensor:
    """Maps (batch, anchors a cell * values, h, w) -> float32 (batch, all anchors, values)."""
    batch = outputs[0].shape[0]  # len() would fix it in an exported graph
    return torch.cat([output.permute(0, 2, 3, 1).reshape(batch, -1, values) for output in outputs], 1).float()


def rows_by_class(convs: nn.ModuleList, classes: int) -> list[Tensor]:
    return [parameter.unflatten(0, (-1, classes)).transpose(0, 1) for parameter in convs.parameters()]
