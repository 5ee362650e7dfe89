"""Scores any model's head on a split of its task's data. Never imports torch."""

from collections.abc import Callable
from typing import Any, Protocol

from ..datasets.dataset import DataSet, LabelKind
from ..datasets.labels.attributes import ATTRIBUTES
from ..datasets.labels.boxes import BOXES
from ..datasets.labels.classes import CLASSES
from ..datasets.labels.pairs import PAIRS
from ..datasets.labels.places import PLACES
from ..datasets.names import compare_classes, match_names
from ..inference.description import HeadDescription
from ..inference.network import Network
from ..options import Task
from .attributes.scoring import find_attributes
from .classification.scoring import find_classes
from .detection.scoring import find_boxes
from .embeddings.scoring import find_similarities
from .geolocation.scoring import find_places

# The main one first.
METRICS: dict[Task, tuple[str, ...]] = {
    "detect": ("AP", "AP50"),
    "classify": ("top1", "top5"),
    "geolocate": ("within_200km", "within_2500km"),
    "attributes": ("mean_AP", "accuracy"),
    "embed": ("accuracy",),
}
KINDS: dict[Task, LabelKind[Any]] = {
    "detect": BOXES,
    "classify": CLASSES,
    "geolocate": PLACES,
    "attributes": ATTRIBUTES,
    "embed": PAIRS,
}
FATES = {"detect": "their objects count as missed", "classify": "their pictures count as wrong"}


class Findings(Protocol):
    """What a head says about a split's pictures, beside their labels."""

    def headline(self) -> dict[str, Any]:
        """The scores alone."""

    def metrics(self) -> dict[str, Any]:
        """Also the split, the baseline and each class."""


FINDERS: dict[Task, Callable[[Network, str, Any, str], Findings]] = {
    "detect": find_boxes,
    "classify": find_classes,
    "geolocate": find_places,
    "attributes": find_attributes,
    "embed": find_similarities,
}


def find(network: Network, head: str, dataset: DataSet, split: str) -> Findings:
    """A detector must have been opened with FAINTEST_SCORE as its threshold."""
    return FINDERS[network.description.heads[head].task](network, head, dataset, split)


def curve_points(task: Task, scores: dict[str, Any]) -> dict[str, float | None]:
    return {f"val_{name}": scores[name] for name in METRICS[task]}


def fits(head: HeadDescription, dataset: DataSet) -> bool:
    """Whether the data can score the head."""
    return KINDS[head.task] is dataset.kind and (not dataset.classes or bool((_places(head, dataset) >= 0).any()))


def check_classes(head: HeadDescription, dataset: DataSet) -> None:
    if dataset.classes:
        fate = FATES.get(head.task, "they are not scored")
        compare_classes(head.classes, dataset.classes, _places(head, dataset), dataset.root, fate)


def _places(head: HeadDescription, dataset: DataSet) -> Any:
    return match_names(dataset.classes, head.classes, dataset.wordnet_ids, head.wordnet_ids)
