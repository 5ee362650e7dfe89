"""Embeddings, which are learnt from a teacher."""

from ...datasets.demo.singles import write_attribute_demo
from ...datasets.labels.pairs import PAIRS
from ..task import Task
from .scoring import PairFindings

TASK = Task("embed", PAIRS, ("accuracy",), PairFindings, write_attribute_demo)
