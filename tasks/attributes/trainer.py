"""Trains a multi-label model."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ...datasets.demo.singles import write_attribute_demo
from ...datasets.formats.attribute_table import UNKNOWN
from ...engine.starting import Start
from ...options import AttributesOptions
from ..pooled.head import Layout, PooledHead
from ..pooled.trainer import PooledTrainer
from .head import AttributesHead


class AttributesTrainer(PooledTrainer[AttributesOptions]):
    task = "attributes"
    loss_is_a_mean_over_outputs = True

    def write_demo(self, root: Path) -> None:
        write_attribute_demo(root)

    def new_head(self, start: Start, layout: Layout) -> PooledHead:
        return AttributesHead(start.model.backbone, self.dataset.classes, *layout)

    def targets(self, indices: list[int]) -> Tensor:
        return torch.from_numpy(self.dataset.splits["train"].labels[indices]).float()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(outputs, targets.clamp(min=0), (targets != UNKNOWN).float())
