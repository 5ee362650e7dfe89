"""Reads `--examples`, a few labelled pictures in any form that `--data` takes."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..datasets.dataset import DataSet, Examples, joined
from ..datasets.index import data_path
from ..datasets.labels.attributes import ATTRIBUTES
from ..datasets.labels.boxes import BOXES
from ..datasets.labels.classes import CLASSES
from ..datasets.reading import recognise
from ..inference.overlaps import overlaps
from ..messages import UserError, counted, say
from ..options import DataOptions, FilePath

# A box of the teacher's stands for an example's from the first overlap, and for background below the second.
SAME_OBJECT, OTHER_OBJECT = 0.6, 0.4
UNKNOWN = -1


def read_examples(path: FilePath, finds_boxes: bool) -> DataSet[Any]:
    """With one split, train. For a teacher of whole pictures, each box is an example of its class."""
    data_path(path, "--examples")
    try:
        dataset, objection = recognise(path, None, DataOptions(unlabelled="skip"))
    except UserError as error:
        raise UserError(
            f"--examples: {error}\n`inspect --save-labels FILE` makes a file that reads one way."
        ) from error
    if objection or dataset.kind not in ((BOXES,) if finds_boxes else (CLASSES, ATTRIBUTES, BOXES)):
        wanted = BOXES.wanted if finds_boxes else CLASSES.wanted
        raise UserError(objection or f"--examples {path} holds {dataset.kind.title}. For this teacher, give {wanted}.")
    examples = dataset.splits.get("train") or joined(dataset.splits.values())
    only = ", from its training split" * (len(examples) < len(dataset))
    say(
        "\n  ".join(
            [f"Examples: {counted(len(examples), 'picture')}{only}. {dataset.headline()}", *dataset.notes.lines()]
        )
    )
    if dataset.kind is BOXES and not finds_boxes:
        return replace(dataset, kind=CLASSES, splits={"train": _cut_out(examples)})
    return replace(dataset, splits={"train": examples})


def _cut_out(examples: Examples[Any]) -> Examples[int]:
    owners, labels = BOXES.members(examples.labels)
    crops = [own.boxes[own.counted] / np.tile(own.size, 2) for own in examples.labels]
    return Examples(examples.files[owners], labels, np.concatenate(crops))


def picture_labels(examples: DataSet[Any], rows: list[int]) -> Tensor:
    """(pictures, classes) of 1, 0 and UNKNOWN."""
    labels = torch.from_numpy(examples.splits["train"].labels[rows])
    return (labels if labels.ndim == 2 else torch.nn.functional.one_hot(labels, len(examples.classes))).float()


def box_labels(examples: DataSet[Any], row: int, corners: Tensor) -> Tensor:
    """(the teacher's boxes, classes) of 1, 0 and UNKNOWN, for one picture."""
    truth, labels = examples.splits["train"].labels[row], np.zeros((len(corners), len(examples.classes)), np.float32)
    fit = overlaps(truth.boxes[:, None], corners.double().numpy() * np.tile(truth.size, 2))
    for own, label in zip(fit, truth.labels, strict=True):
        labels[own >= OTHER_OBJECT, label] = UNKNOWN
    for own, label in zip(fit[truth.counted], truth.labels[truth.counted], strict=True):
        labels[own >= np.clip(own.max(), OTHER_OBJECT, SAME_OBJECT), label] = 1
    return torch.from_numpy(labels)
