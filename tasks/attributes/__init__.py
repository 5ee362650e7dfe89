"""Yes-or-no attributes."""

from ...datasets.demo.singles import write_attribute_demo
from ...datasets.labels.attributes import ATTRIBUTES
from ..task import Task
from .scoring import AttributeFindings

TASK = Task("attributes", ATTRIBUTES, ("mean_AP", "accuracy"), AttributeFindings, write_attribute_demo)
