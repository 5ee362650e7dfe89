"""Pictures without labels."""

import numpy as np

from ..dataset import Division, Examples, Format, LabelKind
from ..formats import plain
from ..frames import by_time


class Unlabelled(LabelKind[np.ndarray]):
    formats = (Format("pictures", plain.read, deliberate=False),)

    def divide(self, examples: Examples[np.ndarray]) -> Division | None:
        caveat = "Val is the end of each video, so the scores say little about other scenes."
        masks = by_time(examples.files)
        return masks and Division(*masks, "as the end of each video", caveat)


UNLABELLED = Unlabelled()
