"""The paper's first stage (section 4.3): more pictures, whose labels may be wrong."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...datasets.dataset import DataSet, Examples, joined
from ...datasets.index import data_path
from ...datasets.labels.classes import CLASSES
from ...datasets.likeness import near_duplicates
from ...datasets.names import match_names
from ...datasets.reading import read_labels
from ...engine.feeding import batch_indices
from ...engine.recipe import Position
from ...messages import UserError, counted, say, some_of
from ...options import DataOptions, FilePath

FIRST_STAGE_SHARE = 0.75
# Generalised cross-entropy (Zhang and Sabuncu, 2018): a label that the model finds unlikely pulls little.
TOLERANCE = 0.7


def two_stages(trusted: int, pictures: int, seed: int, step: int, position: Position, size: int) -> list[int]:
    """A sampler. The trusted pictures come first, and the second stage has only them."""
    return batch_indices(step, size, pictures if position.progress < FIRST_STAGE_SHARE else trusted, seed)


def tolerant_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """For each picture."""
    return -torch.expm1(-TOLERANCE * F.cross_entropy(logits, labels, reduction="none")) / TOLERANCE


def read_noisy(folder: FilePath, clean: DataSet) -> Examples:
    """With the clean set's classes, and without its held-out pictures."""
    noisy = read_labels(data_path(folder, "--pretrain-on"), CLASSES, DataOptions(unlabelled="skip"))
    say(noisy.headline())
    examples = joined(noisy.splits.values())
    places = match_names(noisy.classes, clean.classes, noisy.wordnet_ids, clean.wordnet_ids)
    unknown = (name for name, place in zip(noisy.classes, places, strict=True) if place < 0)
    noisy.notes.add_each("Classes of --pretrain-on that the data lacks, left out", unknown)
    examples = Examples(examples.files, places[examples.labels]).take(places[examples.labels] >= 0)
    if not len(examples):
        raise UserError(
            f"--pretrain-on {folder} has none of the data's classes. "
            f"It has: {some_of(noisy.classes, 10)}. The data has: {some_of(clean.classes, 10)}."
        )
    held_out = [file for split, part in clean.splits.items() if split != "train" for file in part.files]
    leaked = near_duplicates(examples.files.tolist(), held_out) if held_out else np.zeros(len(examples), bool)
    noisy.notes.add_each("Pictures of --pretrain-on that duplicate a held-out one, dropped", examples.files[leaked])
    for line in noisy.notes.lines():
        say(f"  {line}")
    say(f"The first {FIRST_STAGE_SHARE:.0%} of the run adds {counted((~leaked).sum(), 'picture')} of --pretrain-on.")
    return examples.take(~leaked)
