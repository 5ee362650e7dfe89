"""Pairs of faces, of one person or of two."""

import numpy as np

from ..dataset import DataSet, Format, LabelKind
from ..formats import lfw


class Pairs(LabelKind[np.ndarray]):
    title, wanted = "verification data", "a pairs.txt as LFW has it, which an embedding is scored on"
    formats = (Format("lfw", lfw.read),)

    def summary(self, dataset: DataSet[np.ndarray], split: str) -> dict[str, int]:
        assert dataset.pairs is not None
        return {"pairs": len(dataset.pairs), "pairs_of_one_person": int(dataset.pairs[:, 2].sum())}


PAIRS = Pairs()
