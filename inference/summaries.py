"""A prediction in a few words, for the terminal and for captions."""

from collections import Counter
from typing import Any

from .results import Detection, Prediction


def summaries(prediction: Prediction, most: int = 5) -> dict[str, str]:
    return {name: _summary(prediction.tasks[name], part, most) for name, part in prediction.heads.items()}


def nested_label(found: Detection) -> str:
    """A box's label, with what a second model says about it."""
    return f"{found.label} ({'; '.join(summaries(found.inside, 1).values())})" if found.inside else found.label


def _summary(task: str, part: Any, most: int) -> str:
    if task == "detect":
        counts = Counter(map(nested_label, part)).most_common()
        return ", ".join(f"{count} {label}" for label, count in counts) or "nothing"
    if task == "classify":
        return ", ".join(f"{found.label} {found.score:.2f}" for found in part[:most]) or "no class"
    if task == "geolocate":
        return f"{part.location.lat:.4f}, {part.location.lon:.4f}"
    if task == "attributes":
        present = [name for name, score in part.items() if score >= 0.5]
        return ", ".join(present[: 3 * most]) or "no attribute"
    return f"an embedding of {len(part)} numbers"
