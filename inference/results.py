"""What a model says about a picture."""

from dataclasses import dataclass, field
from typing import Any

from .description import Description
from .outputs import Attributes, Classes, Detections, Embedding, Output, Places
from .outputs.boxes import Detection
from .outputs.classes import Class
from .outputs.place import Cell, Location

# By head: one picture's answer, in the form that the head's Output gives.
Answers = dict[str, Any]


@dataclass(frozen=True)
class Prediction:
    image: str | None
    """The picture's or the video's path; None for a picture given in memory."""
    heads: dict[str, Any] = field(default_factory=dict)
    """By head: its detections, its classes, its Place, its attributes or its embedding."""
    error: str | None = None
    """Why the picture could not be read."""
    kinds: dict[str, Output] = field(default_factory=dict, repr=False, compare=False)
    frame: int | None = None
    seconds: float | None = None
    """A frame's time in its video."""

    def _of(self, kind: type[Output]) -> list[Any]:
        return [part for name, part in self.heads.items() if type(self.kinds[name]) is kind]

    @property
    def detections(self) -> list[Detection]:
        """The detections of all heads, best first."""
        return sorted((found for part in self._of(Detections) for found in part), key=lambda found: -found.score)

    @property
    def classes(self) -> list[Class]:
        """The best classes of all heads, best first."""
        return sorted((found for part in self._of(Classes) for found in part), key=lambda found: -found.score)

    @property
    def location(self) -> Location | None:
        return next((place.location for place in self._of(Places)), None)

    @property
    def cells(self) -> list[Cell]:
        return next((place.cells for place in self._of(Places)), [])

    @property
    def attributes(self) -> dict[str, float]:
        return {name: score for part in self._of(Attributes) for name, score in part.items()}

    @property
    def embedding(self) -> list[float] | None:
        return next(iter(self._of(Embedding)), None)

    def summaries(self, most: int = 5) -> dict[str, str]:
        """Each head's part in a few words."""
        return {name: self.kinds[name].summary(part, most) for name, part in self.heads.items()}

    def parts(self) -> dict[str, Any]:
        """A single head's part stands alone; several go under "heads"."""
        parts = {name: self.kinds[name].as_json(part) for name, part in self.heads.items()}
        return next(iter(parts.values())) if len(parts) == 1 else {"heads": parts}

    def as_dict(self) -> dict[str, Any]:
        place: dict[str, Any] = {"image": self.image}
        if self.frame is not None:
            place |= {"frame": self.frame, "seconds": self.seconds}
        return place | ({"error": self.error} if self.error else self.parts())


def prediction_of(
    image: str | None, model: Description, answers: Answers, top: int = 5, least: float = 0
) -> Prediction:
    parts = {name: head.kind.part(head, answers[name], top, least) for name, head in model.heads.items()}
    return Prediction(image, parts, kinds={name: head.kind for name, head in model.heads.items()})
