"""What a teacher found of each class, for people to check where no labels can."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...datasets.cache import Stored
from ...engine.plan import Outcome
from ...engine.sections import Gallery, Table
from ...inference.description import HeadDescription
from ...inference.drawing import Canvas
from ...inference.overlaps import Boxes
from ...messages import counted, figure, say, some_of

SHOWN, MOST_CLASSES_SHOWN, THUMBNAIL_SIDE = 3, 100, 192
# A class is hardly found below this count, where the pictures would allow it, or below this share of the mean count.
FEW, FEW_OF_MEAN = 5, 0.1
# Or where all but a couple of its boxes score below this.
FAINT = 0.12


class Label(NamedTuple):
    place: int
    score: float
    picture: Stored
    box: list[float] | None = None


def picture_labels(head: HeadDescription, answers: Iterable[tuple[Stored, Any]]) -> Iterator[Label]:
    for picture, (scores, *_) in answers:
        places = np.flatnonzero(scores >= 0.5).tolist() if head.output == "attributes" else [int(scores.argmax())]
        yield from (Label(place, float(scores[place]), picture) for place in places)


def box_labels(answers: Iterable[tuple[Stored, Boxes]]) -> Iterator[Label]:
    for picture, boxes in answers:
        rows = zip(boxes.labels.tolist(), boxes.scores.tolist(), boxes.corners.tolist(), strict=True)
        yield from (Label(place, score, picture, box) for place, score, box in rows)


@dataclass
class Census:
    labels: dict[str, list[Label]]
    """By class, the surest first."""
    pictures: int
    noun: str
    thresholds: dict[str, float] | None = None

    @classmethod
    def of(cls, head: HeadDescription, labels: Iterable[Label], pictures: int, noun: str) -> "Census":
        by_class: dict[str, list[Label]] = {name: [] for name in head.classes}
        for label in sorted(labels, key=lambda label: -label.score):
            by_class[head.classes[label.place]].append(label)
        return cls(by_class, pictures, noun)

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(own) for name, own in self.labels.items()}

    def warnings(self) -> list[str]:
        counts = self.counts
        least = max(1, min(FEW, self.pictures / len(counts) / 4), FEW_OF_MEAN * sum(counts.values()) / len(counts))
        rare = [f"{name} ({count})" for name, count in counts.items() if count < least or self._is_faint(name)]
        warning = (
            f"The teacher hardly finds these, so the student will not learn them well: {some_of(rare, 20)}. "
            "Check that the pictures show them, try another wording, or give examples or labels."
        )
        return [warning] * bool(rare)

    def _is_faint(self, name: str) -> bool:
        return bool(self.thresholds) and self.labels[name][:SHOWN][-1].score < FAINT

    def announce(self) -> None:
        scores = {name: f" (from score {own:.2f})" for name, own in (self.thresholds or {}).items()}
        found = (f"{name} {count:,}{scores.get(name, '')}" for name, count in self.counts.items())
        say(f"In {counted(self.pictures, self.noun)}, the teacher finds: {some_of(found, 20)}.")
        for warning in self.warnings():
            say(warning)

    def add_to(self, outcome: Outcome) -> None:
        outcome.metrics |= {"teacher_counts": self.counts, "teacher_thresholds": self.thresholds}
        rows = [
            [name, f"{len(own):,}", figure(own[len(own) // 2].score if own else None)]
            + ([figure(self.thresholds[name])] if self.thresholds else [])
            for name, own in self.labels.items()
        ]
        columns = ["class", "count", "median score", *["threshold"] * bool(self.thresholds)]
        note = f"Model-labelled, in {counted(self.pictures, self.noun)}."
        outcome.sections.insert(1, Table("What the teacher found", columns, rows, note=note))
        found = [name for name, own in self.labels.items() if own]
        shown = set(heapq.nlargest(MOST_CLASSES_SHOWN, found, key=self.counts.get))  # type: ignore[arg-type]
        outcome.sections[2:2] = [self._gallery(name) for name in found if name in shown]

    def _gallery(self, name: str) -> Gallery:
        own = self.labels[name]
        chosen = [("surest", label) for label in own[:SHOWN]] + [("least sure", one) for one in own[SHOWN:][-SHOWN:]]
        pictures = []
        for rank, label in chosen:
            canvas = Canvas(label.picture, THUMBNAIL_SIDE)
            if label.box:
                canvas.box(label.box, f"{label.score:.2f}", name)
            pictures.append((f"{rank}, {label.score:.2f}\n{Path(str(label.picture)).name}", canvas.as_jpeg()))
        return Gallery(f"The teacher's {name}", pictures, across=2 * SHOWN)
