"""A teacher, whichever file it came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from ..datasets.names import match_names
from ..engine.model import Model
from ..engine.network import TorchNetwork
from ..inference.description import HeadDescription
from ..inference.network import FAINTEST_SCORE, Network
from ..inference.pictures import PictureError, Source
from ..inference.results import Answers
from ..messages import UserError, some_of

OUTSIDE_HEAD = "teacher"
# The score from which an outside detector's box becomes a label, as in DETR's own examples.
OUTSIDE_THRESHOLD = 0.7


@dataclass(frozen=True)
class Teacher:
    network: Network
    """With one head. A detector gives its faint boxes too."""
    runtime: str
    mult_adds: int | None
    parameters: int | None

    @classmethod
    def of(cls, model: Model, threshold: float | None = FAINTEST_SCORE) -> "Teacher":
        cost = model.cost()
        return cls(TorchNetwork(model, threshold), "PyTorch", cost.mult_adds.total(), cost.parameters.total())

    @property
    def name(self) -> str:
        return next(iter(self.network.description.heads))

    @property
    def head(self) -> HeadDescription:
        return self.network.description.heads[self.name]

    def limited(self, wanted: list[str]) -> "Teacher":
        """With only the classes that `--classes` names."""
        known = self.head.classes
        if self.head.centres or not known:
            raise UserError("--classes is for a teacher of classes, attributes or boxes.")
        names = [name.strip() for entry in wanted for name in ([entry] if entry in known else entry.split(","))]
        places = match_names(names, known)
        if (places < 0).any():
            raise UserError(f"The teacher has no class {names[places.argmin()]!r}. It has: {some_of(known, 80)}.")
        return replace(self, network=_Limited(self, np.unique(places)))


class _Limited(Network):
    def __init__(self, whole: Teacher, places: np.ndarray) -> None:
        self._whole, self._places = whole, places
        head = msgspec.structs.replace(whole.head, classes=[whole.head.classes[place] for place in places])
        self.description = msgspec.structs.replace(whole.network.description, heads={whole.name: head})

    def _limited(self, answers: Answers) -> Answers:
        return {name: self._whole.head.kind.limited(answer, self._places) for name, answer in answers.items()}

    def answer(self, pixels: np.ndarray) -> list[Answers]:
        return list(map(self._limited, self._whole.network.answer(pixels)))

    def run(self, sources: Iterable[Source]) -> Iterator[Answers | PictureError]:
        results = self._whole.network.run(sources)
        return (own if isinstance(own, PictureError) else self._limited(own) for own in results)
