"""A teacher as a model that reports to people."""

from collections.abc import Sequence

import numpy as np

from ..inference.answering import answered
from ..inference.network import FAINTEST_SCORE, Network
from ..inference.pictures import Source
from ..messages import say, some_of
from .filtering import Filtered
from .prompted import PromptedBoxes, PromptedPictures
from .prompting import features_of
from .propagation import LEAST_PICTURES
from .teacher import Teacher
from .thresholds import class_thresholds, sure_and_doubtful


def reporting(teacher: Teacher, threshold: float | None, pool: Sequence[Source] = ()) -> Network:
    """One that reads names first adapts to the pictures of `pool`, as it would for a student."""
    network, head = teacher.network, teacher.head
    if isinstance(network, PromptedPictures) and len(pool) >= LEAST_PICTURES:
        return network.adapted(features_of(network.encoder, pool)[1])
    if not head.has_boxes:
        return network
    least = head.threshold if threshold is None else max(threshold, FAINTEST_SCORE)
    if not isinstance(network, PromptedBoxes):
        return Filtered(network, head, lambda boxes: head.reported(boxes.where(boxes.scores >= least)))
    thresholds = np.full(len(head.classes), least)
    if pool and threshold is None:
        thresholds = class_thresholds((boxes for _, boxes in answered(network, teacher.name, pool)), head)
        chosen = (f"{name} {own:.2f}" for name, own in zip(head.classes, thresholds, strict=True))
        say(f"Thresholds: {some_of(chosen, 20)}.")
    return Filtered(network, head, lambda boxes: sure_and_doubtful(boxes, thresholds)[0])
