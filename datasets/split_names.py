"""The one rule for which split a cell, a key, a folder or a file names."""

import functools
import re
from collections.abc import Collection
from typing import NamedTuple

UNSPLIT, UNUSED = "unsplit", "unused"
WORDS = (
    dict.fromkeys(("train", "training", "trainval"), "train")
    | dict.fromkeys(("val", "valid", "validation", "validate", "dev", "eval", "evaluation"), "val")
    | dict.fromkeys(("test", "testing", "holdout"), "test")
)
# These stand for the test split where another name is val's.
EITHER = {"eval", "evaluation"}
FILLERS = {
    *("set", "data", "dataset", "split", "list", "image", "images", "img", "imgs", "pictures", "photos", "v"),
    *("label", "labels", "annotation", "annotations", "instances", "bbox", "boxes", "coco"),
    *("csv", "tsv", "json", "xml", "txt"),
}
JOINED = re.compile(f"({'|'.join(WORDS)})({'|'.join(FILLERS)})")


class Parsed(NamedTuple):
    split: str | None
    rest: tuple[str, ...]
    """The other words, less those that say nothing."""
    either: bool = False


class Named(NamedTuple):
    split: str
    paired: bool
    """A name beside it is another split's."""


@functools.lru_cache(maxsize=1 << 16)
def parsed(name: str) -> Parsed:
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    words = [match[1] if (match := JOINED.fullmatch(word)) else word for word in words]
    splits = {WORDS[word] for word in words if word in WORDS}
    # `train_val` is for training and `test-dev` for testing. `train_test_split` holds both.
    first = next((one for one in ("train", "test", "val") if one in splits), None)
    split = None if {"train", "test"} <= splits else first
    rest = tuple(word for word in words if word not in WORDS and word not in FILLERS)
    return Parsed(split, rest, not EITHER.isdisjoint(words))


def split_of_value(value: str) -> str | None:
    """For a table's cell or a key, where the whole value must name the split."""
    split, rest, _ = parsed(value)
    return None if rest else split


def split_among(name: str, siblings: Collection[str]) -> Named | None:
    """`valid` and `Test Data` are splits anywhere. `seg_test` is one beside `seg_train`, and `test_tubes` is none."""
    own = parsed(name)
    if not own.split:
        return None
    others = [parsed(sibling) for sibling in siblings if sibling != name]
    named = [other for other in others if other.split]
    split = "test" if own.either and any(other.split == "val" and not other.either for other in named) else own.split
    rivals = [other for other in others if other.split != split]
    paired = any(other.split and (other.rest == own.rest or 2 * len(named) >= len(others)) for other in rivals)
    plain = not own.rest or any(other.rest == own.rest for other in rivals)
    return Named(split, paired) if paired or plain else None
