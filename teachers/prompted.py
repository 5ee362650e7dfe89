"""An encoder that has been told what to look for, as a Network."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..datasets.dataset import DataSet
from ..inference.description import Description, HeadDescription
from ..inference.network import FAINTEST_SCORE, Network
from ..inference.overlaps import Boxes, suppress
from ..inference.pictures import PictureError, Source
from ..inference.results import Answers
from .encoder import Encoder
from .propagation import LEAST_PICTURES, at_the_gap, propagated, unbiased
from .readout import Readout
from .teacher import OUTSIDE_HEAD as HEAD

NMS_OVERLAP = 0.5


@dataclass(eq=False)
class Prompted(Network):
    encoder: Encoder
    head: HeadDescription
    examples: DataSet[Any] | None = field(default=None, kw_only=True)
    slow = True

    def __post_init__(self) -> None:
        self.description = Description(self.encoder.side, "stretch", {HEAD: self.head})

    @abstractmethod
    def answer_of(self, features: Tensor) -> Any:
        """One picture's."""

    def answer(self, pixels: np.ndarray) -> list[Answers]:
        return [{HEAD: self.answer_of(torch.from_numpy(own))} for own in self.encoder.of_pixels(pixels)]

    def run(self, sources: Iterable[Source]) -> Iterator[Answers | PictureError]:
        for own in self.encoder.of_sources(sources):
            if isinstance(own, PictureError):
                yield own
            else:
                yield self._in_pixels({HEAD: self.answer_of(torch.from_numpy(own.features))}, own.size)

    def run_one(self, source: Source) -> Answers | PictureError:
        return list(self.run([source]))[0]  # noqa: RUF015 - its threads end with it


class Embedder(Prompted):
    def answer_of(self, features: Tensor) -> Any:
        return (features.float().numpy(),)


@dataclass(eq=False)
class PromptedBoxes(Prompted):
    readout: Readout

    def answer_of(self, features: Tensor) -> Boxes:
        scores = self.readout(features[:, :-4]).sigmoid().numpy()
        return suppress(features[:, -4:].double().numpy(), scores, FAINTEST_SCORE, NMS_OVERLAP)


@dataclass(eq=False)
class PromptedPictures(Prompted):
    """Classes or attributes."""

    readout: Readout
    example_features: Tensor | None = None
    example_labels: Tensor = field(default_factory=lambda: torch.zeros(0))
    """For each example, a row of ones and zeros. An attribute may be -1, for unknown."""

    @cached_property
    def softmax(self) -> bool:
        return self.head.output == "classes"

    def answer_of(self, features: Tensor) -> Any:
        logits = self.readout(features)
        return ((logits.softmax(-1) if self.softmax else logits.sigmoid()).numpy(),)

    def adapted(self, pool: Tensor) -> "PromptedPictures":
        """Improved by the features of pictures that have no labels."""
        if len(pool) < LEAST_PICTURES:
            return self
        pool, examples = pool.float(), self.example_features
        if not self.softmax:
            return replace(self, readout=at_the_gap(self.readout, pool)) if examples is None else self
        start = unbiased(self.readout, pool) if examples is None else self.readout
        labels = self.example_labels.view(-1, len(self.head.classes))
        return replace(self, readout=propagated(start, pool, pool[:0] if examples is None else examples, labels))
