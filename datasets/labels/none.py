"""Pictures without labels."""

import numpy as np

from ..dataset import Format, LabelKind
from ..formats import plain


class Unlabelled(LabelKind[np.ndarray]):
    formats = (Format("pictures", plain.read, deliberate=False),)


UNLABELLED = Unlabelled()
