"""Object detection: SSD, Faster-RCNN and an anchor-free detector."""

from ...datasets.demo.scenes import write_demo_set
from ...datasets.labels.boxes import BOXES
from ..task import Task
from .scoring import BoxFindings

TASK = Task("detect", BOXES, ("AP", "AP50"), BoxFindings, write_demo_set, "their objects count as missed")
