"""Class names."""

import functools
import importlib.util
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..messages import UserError, say, some_of
from .notes import Notes


def class_name(written: object) -> str:
    """One spelling for names that look the same: accents composed, and spaces single and plain."""
    text = str(written).encode(errors="backslashreplace").decode().replace("\\udc", "\\x")  # a name that is not UTF-8
    return unicodedata.normalize("NFC", " ".join(text.split()))


def note_lookalikes(names: Iterable[str], notes: Notes) -> None:
    spellings = defaultdict(list)
    for name in names:
        spellings[name.casefold()].append(name)
    alike = (" and ".join(group) for group in spellings.values() if len(group) > 1)
    notes.add_each("Class names that differ only in letter case, kept apart; --rename merges them", alike)


def renamed_classes(entries: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    """What `--rename` says, as the new name of each class that it names."""
    renamed = {}
    for entry in entries:
        # A name may hold a comma or an equals sign itself, so one pair alone is tried first.
        starts = "|".join(re.escape(name) for name in sorted(classes, key=len, reverse=True))
        whole = re.fullmatch(rf"\s*({starts})\s*=([^=]*)", class_name(entry))
        for pair in [whole.groups()] if whole else (part.partition("=")[::2] for part in entry.split(",")):
            old, new = map(class_name, pair)
            if not new:
                raise UserError(f"--rename takes OLD=NEW,OLD=NEW, not {entry!r}.")
            if (place := match_names([old], classes)[0]) < 0:
                raise UserError(f"--rename names {old!r}, which is no class of the data: {some_of(classes, 30)}.")
            renamed[classes[place]] = new
    return renamed


def mirrored_pair(classes: Sequence[str]) -> tuple[str, str] | None:
    """Two classes that a mirror turns into each other, such as `left eye` and `right eye`."""
    known = {name.casefold(): name for name in classes}
    for name in known:
        if (other := re.sub("left", "right", name)) != name and other in known:
            return known[name], known[other]
    return None


def match_names(
    names: Sequence[str], others: Sequence[str], ids: Mapping[str, str] = {}, other_ids: Mapping[str, str] = {}
) -> np.ndarray:
    """Each name's place among `others`, or -1: by WordNet id, by name, or by name without case and separators."""

    def loose(name: str) -> str:
        return re.sub(r"[\s_-]+", " ", name.casefold())

    by_id = {other_ids[name]: place for place, name in enumerate(others) if name in other_ids}
    exact = {name: place for place, name in enumerate(others)}
    uses = Counter(map(loose, others))
    roughly = {loose(name): place for place, name in enumerate(others) if uses[loose(name)] == 1}
    places = [by_id.get(ids.get(name, ""), exact.get(name, roughly.get(loose(name), -1))) for name in names]
    return np.array(places, int)


def compare_classes(known: Sequence[str], wanted: Sequence[str], places: np.ndarray, root: Path, fate: str) -> None:
    """Says where a model's classes and a data set's differ, and stops if they share none.

    `places` gives each of the data's classes its place in the model, and `fate` what becomes of those without one.
    """
    if (places < 0).all():
        raise UserError(
            f"The model and {root} have no class in common. "
            f"The model has: {some_of(known, 20)}. The data has: {some_of(wanted, 20)}."
        )
    if unknown := [name for name, place in zip(wanted, places, strict=True) if place < 0]:
        say(f"The model lacks these classes of the data, so {fate}: {some_of(unknown, 20)}.")
    if absent := [known[place] for place in np.setdiff1d(np.arange(len(known)), places)]:
        say(f"The data lacks these classes of the model, so they are not scored: {some_of(absent, 20)}.")


@functools.cache
def imagenet_names() -> dict[str, str]:
    """ImageNet's 1,000 classes in order, by WordNet id. Read from timm's files, since importing it takes seconds."""
    spec = importlib.util.find_spec("timm")
    if not spec or not spec.origin:
        return {}
    folder = Path(spec.origin).parent / "data" / "_info"
    lines = (folder / "imagenet_synset_to_lemma.txt").read_text("utf-8").splitlines()
    lemmas = dict(line.split("\t") for line in lines)
    names = {id: lemmas[id].split(",")[0] for id in (folder / "imagenet_synsets.txt").read_text("utf-8").split()}
    uses = Counter(names.values())
    return {id: name if uses[name] == 1 else f"{name} ({id})" for id, name in names.items()}
