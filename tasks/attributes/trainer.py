"""Trains a multi-label model."""

import torch.nn.functional as F
from torch import Tensor

from ...datasets.formats.attribute_table import UNKNOWN
from ...engine.model import Maps
from ...sizes import Size
from ..linear.head import LinearHead
from ..linear.trainer import DETAILED, LinearTrainer
from .report import attribute_sections


class AttributesHead(LinearHead):
    kind = task = output = "attributes"

    def infer(self, maps: Maps, size: Size) -> tuple[Tensor]:
        return (self(maps).sigmoid(),)


def known_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(outputs, labels.clamp(min=0), (labels != UNKNOWN).float())


# A student has no weight decay, as in the paper's section 4.5.
TRAINER = LinearTrainer(AttributesHead, DETAILED, known_loss, 40, attribute_sections, student_decay=False)
