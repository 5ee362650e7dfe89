"""Turns each picture's class, as a format writes it, into a number."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..dataset import Reading
from ..names import class_name, imagenet_names

WORDNET_NAME = re.compile(r"(n\d{8})(?:[-_ ](.+))?")


def with_classes(reading: Reading, written: Sequence[str]) -> Reading:
    """A name may start with a WordNet id: n02085620-Chihuahua."""
    names: dict[str, str] = {}
    ids: dict[str, str] = {}
    for text in sorted(set(written)):
        names[text] = name = class_name(text)
        if match := WORDNET_NAME.fullmatch(name):
            name = match[2] or imagenet_names().get(match[1], match[1])
            names[text] = name = name if ids.get(name, match[1]) == match[1] else f"{name} ({match[1]})"
            ids[name] = match[1]
    classes = sorted({*names.values()}, key=lambda own: (ids.get(own, ""), own.zfill(12) if own.isdigit() else own))
    places = {name: number for number, name in enumerate(classes)}
    numbers = {text: places[name] for text, name in names.items()}
    labels = np.fromiter(map(numbers.__getitem__, written), np.int64, len(written))
    return replace(reading, examples=replace(reading.examples, labels=labels), classes=classes, class_ids=ids)
