"""The one data set type, and what a kind of label gives it."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from ..inference.description import Crop
from ..inference.pictures import Region
from ..messages import counted, some_of
from . import provenance
from .index import Folder
from .notes import Notes

Label = TypeVar("Label")
REPEATED, BETWEEN = "in another split too", "too close to the other side"


@dataclass(frozen=True)
class Examples(Generic[Label]):
    """Pictures with a row of labels each. Arrays keep millions of them small."""

    files: np.ndarray
    """Paths, as Python strings."""
    labels: np.ndarray
    crops: np.ndarray | None = None
    """(n, 4): the part of each picture to use, as shares of its sides."""

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[tuple[str, Label]]:
        return zip(self.files, self.labels, strict=True)

    def take(self, chosen: np.ndarray | slice) -> "Examples[Label]":
        return Examples(self.files[chosen], self.labels[chosen], None if self.crops is None else self.crops[chosen])

    def sample(self, most: int) -> "Examples[Label]":
        """Evenly spaced."""
        return self.take(slice(None, None, max(1, -(-len(self) // most))))

    def sources(self) -> list[str | Region]:
        if self.crops is None:
            return self.files.tolist()
        return [Region(file, tuple(crop)) for file, crop in zip(self.files, self.crops.tolist(), strict=True)]


def objects(items: Iterable[object]) -> np.ndarray:
    return np.fromiter(items, object)


def examples_of(files: Sequence[str] | np.ndarray, labels: np.ndarray | None = None) -> Examples[Any]:
    return Examples(np.asarray(files, object), np.zeros((len(files), 0)) if labels is None else labels)


def joined(parts: Collection[Examples[Label]]) -> Examples[Label]:
    crops = [part.crops for part in parts if part.crops is not None]
    files, labels = np.concatenate([part.files for part in parts]), np.concatenate([part.labels for part in parts])
    return Examples(files, labels, np.concatenate(crops) if crops else None)


@dataclass
class Reading:
    """One way to read a folder, before its splits are kept apart."""

    format: str
    sources: list[Path]
    """The label files that it rests on."""
    examples: Examples[Any]
    splits: np.ndarray
    """Each example's split, as far as the labels name it."""
    notes: Notes
    classes: list[str] = field(default_factory=list)
    class_ids: dict[str, Any] = field(default_factory=dict)
    """The data's own id of each class: a number for boxes, else a WordNet id."""
    columns: list[str] = field(default_factory=list)
    companions: list[Path | str] = field(default_factory=list)
    """Files that belong to the format and tell nothing more."""
    objection: str | None = None
    """What the user must decide before anything trains on it."""
    pairs: np.ndarray | None = None

    def take(self, chosen: np.ndarray) -> "Reading":
        return replace(self, examples=self.examples.take(chosen), splits=self.splits[chosen])


class Format(NamedTuple):
    name: str
    """For --data-format."""
    read: Callable[[Folder], Iterable[Reading]]
    """Gives nothing where the folder has no file of this format, and several readings where its files are rivals."""
    deliberate: bool = True
    """Its files are clearly meant as such labels. Folders and EXIF are also found in data for other tasks."""
    final: bool = False
    """Where it reads, the formats after it are not tried: they would see only a part of its layout."""


class Division(NamedTuple):
    """Masks of the training and the validation pictures. A picture in neither lies too close to the other side."""

    train: np.ndarray
    validation: np.ndarray
    rule: str
    """How val was chosen."""
    caveat: str = ""
    """Why the score is worth less than it seems."""


class LabelKind(Generic[Label]):
    """The defaults suit labels that are rows of numbers, without classes."""

    formats: Sequence[Format] = ()
    wanted = "pictures"
    """What to give, for the message about data that has no such labels."""
    title: ClassVar[str] = "pictures without labels"
    class_noun: ClassVar[str] = "class"
    count_title: ClassVar[str] = "pictures of class"
    one_row_a_picture: ClassVar[bool] = False
    """A picture that a split lists twice is taken once."""

    def members(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A picture and a class, for each time that a picture shows a class."""
        return np.zeros(0, int), np.zeros(0, int)

    def strata(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `members`, for all that should be on both sides of a split."""
        return self.members(labels)

    def renumbered(self, labels: np.ndarray, numbers: np.ndarray, count: int) -> np.ndarray:
        """With class n as class numbers[n] of `count`, or as none for -1."""
        return labels

    def equal(self, first: Label, second: Label) -> bool:
        return bool(np.allclose(first, second, atol=1e-4))  # type: ignore[arg-type]

    def divide(self, examples: Examples[Label]) -> Division | None:
        """A split by the labels, where pictures that look different can still give each other away."""
        return None

    def unlearnable(self, dataset: "DataSet[Label]") -> list[str]:
        """Remarks on what a model cannot learn from these labels."""
        return []

    def summary(self, dataset: "DataSet[Label]", split: str) -> dict[str, int]:
        return {}

    def table(self, dataset: "DataSet[Label]", examples: Examples[Label]) -> tuple[list[str], Iterable[list[Any]]]:
        """The columns after the file's, and rows that start with an example's index."""
        return [], ([index] for index in range(len(examples)))

    def digest(self, split: str, examples: Examples[Label], root: Path, by_content: bool) -> Iterator[bytes]:
        """Fixed for good, since stored runs hold its hash."""
        yield os.fsencode(split + "\n".join(examples.files).replace(str(root), ""))
        yield examples.labels.tobytes() + (b"" if examples.crops is None else examples.crops.tobytes())
        yield from (Path(file).read_bytes() for file in (examples.files if by_content else ()))


@dataclass(frozen=True)
class DataSet(Generic[Label]):
    root: Path
    kind: LabelKind[Label]
    format: str
    splits: dict[str, Examples[Label]]
    notes: Notes
    classes: list[str] = field(default_factory=list)
    class_ids: dict[str, Any] = field(default_factory=dict)
    """The data's own id of each class: a number for boxes, else a WordNet id."""
    label_files: Sequence[Path] = ()
    origin: str = ""
    """The files and columns that were read, in words."""
    held_out: str | None = None
    """How val was chosen, where the data has none."""
    caveat: str = ""
    """Why a score on that val is worth less than it seems."""
    unused: dict[str, Examples[Label]] = field(default_factory=dict)
    """Labelled pictures that no split may have, by the reason: REPEATED or BETWEEN."""
    pairs: np.ndarray | None = None
    """For verification, rows of two examples, whether they show one person, and the fold."""
    bit_depth: int | None = None
    """How many bits its 16-bit pictures use, if it has any."""
    crop: Crop | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    model_labelled: bool = False

    def __len__(self) -> int:
        return sum(map(len, self.splits.values()))

    @property
    def wordnet_ids(self) -> dict[str, str]:
        return {name: id for name, id in self.class_ids.items() if isinstance(id, str)}

    def sources(self, split: str) -> list[str | Region]:
        return self.splits[split].sources()

    def with_split(self, name: str, parts: Sequence[str], most: int | None = None) -> "DataSet[Label]":
        """Adds a split that joins others, or is an even sample of them."""
        examples = joined([self.splits[part] for part in parts])
        examples = examples.sample(most) if most and self.pairs is None else examples
        return replace(self, splits=self.splits | {name: examples})

    def with_classes(self, names: Sequence[str | None]) -> "DataSet[Label]":
        """Gives each class a new name, or None to leave it out. Classes of one name merge."""
        places = {name: place for place, name in enumerate(dict.fromkeys(filter(None, names)))}
        numbers = np.array([places.get(name or "", -1) for name in names], np.int64)

        def renumbered(part: Examples[Label]) -> Examples[Label]:
            return replace(part, labels=self.kind.renumbered(part.labels, numbers, len(places)))

        ids: dict[str, Any] = {}
        for old, new in zip(self.classes, names, strict=True):
            # A WordNet id says what a class is, which no longer holds once others have joined it.
            if new and old in self.class_ids and (old not in self.wordnet_ids or names.count(new) == 1):
                ids.setdefault(new, self.class_ids[old])
        splits, unused = ({key: renumbered(part) for key, part in own.items()} for own in (self.splits, self.unused))
        return replace(self, classes=list(places), class_ids=ids, splits=splits, unused=unused)

    def without(self, sources: Collection[object]) -> "DataSet[Label]":
        if not sources or self.pairs is not None:
            return self
        unwanted = set(map(str, sources))
        kept = {split: np.array([file not in unwanted for file in part.files]) for split, part in self.splits.items()}
        return replace(self, splits={split: self.splits[split].take(own) for split, own in kept.items() if own.any()})

    def class_counts(self, split: str) -> np.ndarray:
        """Each class's pictures or boxes."""
        shown = self.kind.members(self.splits[split].labels)[1] if split in self.splits else np.zeros(0, int)
        return np.bincount(shown, minlength=len(self.classes))

    def headline(self) -> str:
        classes = f", {counted(len(self.classes), self.kind.class_noun)}" if self.classes else ""
        return f"Read {self.origin} as {self.format}: {self.kind.title}{classes}."

    def remarks(self, most: int = 5) -> list[str]:
        """What a user should know before training."""
        remarks = [*self.notes.lines(most), *self.kind.unlearnable(self), self.held_out or ""]
        if "train" in self.splits and (unseen := list(compress(self.classes, self.class_counts("train") == 0))):
            remarks.append(f"Without a training example, so not learnt: {some_of(unseen, 4 * most)}")
        return [*filter(None, remarks), *self.caveats("val", 4 * most)]

    def caveats(self, split: str, most: int = 20) -> list[str]:
        """What a user should know beside a score on this split."""
        unscored = list(compress(self.classes, (self.class_counts(split) == 0) & (self.class_counts("train") > 0)))
        lines = [self.caveat] if self.caveat and split == "val" else []
        lines += [provenance.CAVEAT] * self.model_labelled
        if unscored and split in self.splits:
            lines.append(f"Not scored, since {split} has no example of them: {some_of(unscored, most)}")
        return lines

    def fingerprint(self, *, by_content: bool) -> str:
        """Changes when a label, a picture or its split does; not when the folder moves.

        Without `by_content`, which reads every file, a picture is known by its name.
        """
        digest = hashlib.sha256(repr(self.classes).encode())
        for split, part in self.splits.items():
            for piece in self.kind.digest(split, part, self.root, by_content):
                digest.update(piece)
        return digest.hexdigest()
