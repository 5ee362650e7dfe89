"""A network less some of its classes or boxes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..datasets.names import class_name, match_names
from ..inference.description import HeadDescription
from ..inference.network import Network
from ..inference.pictures import PictureError, Source
from ..inference.results import Answers
from ..messages import UserError, some_of
from .wording import listed


class Filtered(Network):
    def __init__(self, whole: Network, head: HeadDescription, change: Callable[[Any], Any]) -> None:
        """`whole` has one head, whose answers `change` turns into those that `head` describes."""
        self._whole, self._change, self.slow = whole, change, whole.slow
        self.description = replace(whole.description, heads=dict.fromkeys(whole.description.heads, head))

    def _changed(self, answers: Any) -> Any:
        return answers if isinstance(answers, PictureError) else {key: self._change(answers[key]) for key in answers}

    def answer(self, pixels: np.ndarray) -> list[Answers]:
        return list(map(self._changed, self._whole.answer(pixels)))

    def run(self, sources: Iterable[Source]) -> Iterator[Answers | PictureError]:
        return map(self._changed, self._whole.run(sources))

    def run_one(self, source: Source) -> Answers | PictureError:
        return self._changed(self._whole.run_one(source))


def limited(network: Network, wanted: list[str]) -> Network:
    """With only the classes that `--classes` names."""
    head, *others = network.description.heads.values()
    if others:
        raise UserError(f"--classes is for one head. Choose it with --heads: {', '.join(network.description.heads)}.")
    if head.centres or not (known := head.classes):
        raise UserError("--classes is for a model of classes, attributes or boxes.")
    names = [class_name(name) for entry in wanted for name in ([entry] if entry in known else listed(entry))]
    if not names or ((places := match_names(names, known)) < 0).any():
        raise UserError(
            f"The model has no class {names[places.argmin()] if names else ''!r}. It has: {some_of(known, 80)}. "
            "siglip and owl take any name."
        )
    places = np.unique(places)
    own = replace(head, classes=[known[place] for place in places])
    return Filtered(network, own, lambda answer: head.kind.limited(answer, places))
