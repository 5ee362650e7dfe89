"""Classification."""

from ...datasets.demo.singles import write_class_demo
from ...datasets.labels.classes import CLASSES
from ..task import Task
from .scoring import ClassFindings

TASK = Task("classify", CLASSES, ("top1", "top5"), ClassFindings, write_class_demo, "their pictures count as wrong")
