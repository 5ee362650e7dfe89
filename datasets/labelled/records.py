"""A data set with a row of labels for each picture. Arrays keep millions of them small."""

import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np

from ...inference.pictures import Region
from ...messages import some_of
from ...options import Task
from ..notes import Notes

UNKNOWN = -1


@dataclass(frozen=True)
class Examples:
    files: np.ndarray
    """Paths, as Python strings."""
    labels: np.ndarray
    """A class (n), latitude and longitude (n, 2), attributes (n, k) as 1, 0 or UNKNOWN, or nothing (n, 0)."""
    boxes: np.ndarray | None = None
    """(n, 4): the part of each picture to use, as shares of its sides."""

    def __len__(self) -> int:
        return len(self.files)

    def take(self, chosen: np.ndarray | slice) -> "Examples":
        return Examples(self.files[chosen], self.labels[chosen], None if self.boxes is None else self.boxes[chosen])

    def sources(self) -> list[str | Region]:
        if self.boxes is None:
            return self.files.tolist()
        return [Region(file, tuple(box)) for file, box in zip(self.files, self.boxes.tolist(), strict=True)]


def examples_of(files: Sequence[str] | np.ndarray, labels: np.ndarray | None = None) -> Examples:
    return Examples(np.array(files, object), np.zeros((len(files), 0)) if labels is None else labels)


def joined(parts: Collection[Examples]) -> Examples:
    boxes = [part.boxes for part in parts if part.boxes is not None]
    return Examples(
        np.concatenate([part.files for part in parts]),
        np.concatenate([part.labels for part in parts]),
        np.concatenate(boxes) if boxes else None,
    )


@dataclass(frozen=True)
class Found:
    """What a reader returns, before its splits are settled."""

    format: str
    examples: Examples
    splits: np.ndarray
    """Each example's split."""
    classes: list[str] = field(default_factory=list)
    wordnet_ids: dict[str, str] = field(default_factory=dict)

    def take(self, chosen: np.ndarray) -> "Found":
        return replace(self, examples=self.examples.take(chosen), splits=self.splits[chosen])


@dataclass(frozen=True)
class LabelledSet:
    root: Path
    task: Task | None
    """None for pictures without labels."""
    format: str
    splits: dict[str, Examples]
    notes: Notes
    classes: list[str] = field(default_factory=list)
    wordnet_ids: dict[str, str] = field(default_factory=dict)
    held_out: str | None = None
    """How val was chosen, where the data has none."""
    pairs: np.ndarray | None = None
    """For embeddings, rows of two examples, whether they show one person, and the fold."""

    def sources(self, split: str) -> list[str | Region]:
        return self.splits[split].sources()

    def with_split(self, name: str, parts: Sequence[str], most: int | None = None) -> "LabelledSet":
        """Adds a split that joins others, or is an even sample of them."""
        examples = joined([self.splits[part] for part in parts])
        every = -(-len(examples) // most) if most and self.pairs is None else 1
        return replace(self, splits=self.splits | {name: examples.take(slice(None, None, every))})

    def without(self, sources: Collection[object]) -> "LabelledSet":
        if not sources or self.pairs is not None:
            return self
        unwanted = set(map(str, sources))
        splits = {
            split: part.take(np.array([file not in unwanted for file in part.files]))
            for split, part in self.splits.items()
        }
        return replace(self, splits={split: part for split, part in splits.items() if len(part)})

    def class_counts(self, split: str) -> np.ndarray:
        """Pictures of each class, or with each attribute."""
        if split not in self.splits:
            return np.zeros(len(self.classes), int)
        labels = self.splits[split].labels
        return np.bincount(labels, minlength=len(self.classes)) if self.task == "classify" else (labels == 1).sum(0)

    def remarks(self, most_places: int = 5) -> list[str]:
        """What a user should know before trusting a score."""
        remarks = [*self.notes.lines(most_places), self.held_out or ""]
        if self.classes and "train" in self.splits:
            unseen = list(compress(self.classes, self.class_counts("train") == 0))
            remarks.append(f"Without a training picture: {some_of(unseen, most_places)}" if unseen else "")
        return list(filter(None, remarks))

    def fingerprint(self, *, by_content: bool) -> str:
        """Changes when a label, a picture or its split does; not when the folder moves.

        Without `by_content`, which reads every file, a picture is known by its name.
        """
        digest = hashlib.sha256(repr(self.classes).encode())
        for split, part in self.splits.items():
            digest.update(os.fsencode(split + "\n".join(part.files).replace(str(self.root), "")))
            digest.update(part.labels.tobytes() + (b"" if part.boxes is None else part.boxes.tobytes()))
            for file in part.files if by_content else ():
                digest.update(Path(file).read_bytes())
        return digest.hexdigest()
