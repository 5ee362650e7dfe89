"""Makes a teacher of an encoder, from names, examples or both."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..datasets.dataset import DataSet
from ..datasets.labels.attributes import ATTRIBUTES
from ..datasets.names import match_names
from ..datasets.trained_on import record_of
from ..inference.answering import answered
from ..inference.description import HeadDescription
from ..inference.pictures import Source
from ..messages import UserError, say, some_of
from ..options import TeacherOptions
from .encoder import Encoder
from .examples import UNKNOWN, box_labels, picture_labels, read_examples
from .prompted import NMS_OVERLAP, Embedder, Prompted, PromptedBoxes, PromptedPictures
from .readout import TRUSTS, Readout, fitted, trust_in
from .sources import NeedsNames
from .teacher import OUTSIDE_HEAD
from .wording import Wordings, prompts, wordings_in

# A yes-or-no question is asked against the other names and this text, which counts as several of them.
NEUTRAL, NEUTRAL_WEIGHT = "a photo of something.", 3
MOST_BOX_EXAMPLES, BOX_PENALTY = 200, 0.05
# Scores that were fitted to examples are probabilities, and higher than those of names.
FITTED_THRESHOLD = 0.4


class Question:
    """What the options ask of an encoder of this kind. It is checked before the encoder is loaded."""

    def __init__(self, kind: type[Encoder], options: TeacherOptions, names: Sequence[str] | None) -> None:
        """`names` stand in for --classes."""
        self.examples = read_examples(options.examples, kind.finds_boxes) if options.examples else None
        given = wordings_in(options.classes or ()) or {name: [] for name in names or ()}
        shown = self.examples.classes if self.examples else []
        self.wordings: Wordings = {name: [] for name in shown}
        for (name, words), place in zip(given.items(), match_names(list(given), shown), strict=True):
            self.wordings.setdefault(shown[place] if place >= 0 else name, []).extend(words)
        tasks = ["detect"] if kind.finds_boxes else ["classify", "attributes", "embed"]
        has_columns = self.examples and self.examples.kind is ATTRIBUTES
        as_it_is = not self.wordings and (names is not None or not kind.reads_names)
        if as_it_is and kind.finds_boxes:
            raise UserError(f"{options.teacher} finds boxes. Take siglip, dino or a classifier.")
        usual = "attributes" if has_columns else "embed" if as_it_is else tasks[0]
        self.task = options.task or usual
        if self.task not in tasks or (has_columns and self.task == "classify"):
            raise UserError(f"{options.teacher} cannot do --task {self.task} here. Leave that out, for {usual}.")
        if self.task == "embed" and self.wordings:
            raise UserError("An embedding has no classes. Leave out --task embed, or --classes and --examples.")
        if self.task != "embed" and not kind.reads_names and (given or not shown):
            raise UserError(
                f"{options.teacher} reads no names. Give it --examples FOLDER and no --classes, or use siglip."
            )
        if self.task != "embed" and not self.wordings:
            raise NeedsNames(options.teacher, kind.finds_boxes)
        if self.task == "classify" and len(self.wordings) < 2:
            raise UserError("A classifier needs at least two classes. For a yes-or-no question, add --task attributes.")
        if shown and (unshown := list(self.wordings)[len(shown) :]):
            say(f"These --classes have no examples, and are known by name alone: {some_of(unshown, 20)}.")
        if worded := [f"{name} = {' or '.join(words)}" for name, words in self.wordings.items() if words]:
            say("\n  ".join(["Wordings:", *worded[:20]]))

    def fingerprint(self) -> str:
        examples = self.examples.fingerprint(by_content=True) if self.examples else ""
        return hashlib.sha256(ascii((self.wordings, examples)).encode()).hexdigest()

    def put_to(self, encoder: Encoder) -> Prompted:
        if self.task == "embed":
            return embedder(encoder)
        head = HeadDescription(
            self.task, list(self.wordings), trained_on=record_of(self.examples) if self.examples else None
        )
        names = name_readout(encoder, self.wordings, self.task == "attributes")
        if encoder.finds_boxes:
            all_shown = self.examples and self.examples.classes == head.classes
            head.threshold, head.nms_overlap = FITTED_THRESHOLD if all_shown else encoder.threshold, NMS_OVERLAP
            readout = _from_boxes(encoder, names, self.examples) if self.examples else names
            return PromptedBoxes(encoder, head, readout, examples=self.examples)
        if not self.examples:
            return PromptedPictures(encoder, head, names)
        head.wordnet_ids, sources = self.examples.wordnet_ids, self.examples.sources("train")
        rows, features = features_of(encoder, sources)
        labels, softmax = picture_labels(self.examples, rows), self.task == "classify"
        readout = _from_pictures(names, features.float(), labels, softmax)
        labels = F.pad(labels, (0, len(head.classes) - labels.shape[1]), value=0 if softmax else UNKNOWN)
        return PromptedPictures(encoder, head, readout, features.float(), labels, examples=self.examples)


def embedder(encoder: Encoder) -> Embedder:
    return Embedder(encoder, HeadDescription("embed", [], dimensions=encoder.dimensions))


def features_of(encoder: Encoder, sources: Sequence[Source]) -> tuple[list[int], Tensor]:
    """The readable pictures' indices, and their features."""
    found = {row: answer[0].astype(np.float16) for row, answer in answered(embedder(encoder), OUTSIDE_HEAD, sources)}
    return list(found), torch.from_numpy(np.array(list(found.values())))


def name_readout(encoder: Encoder, wordings: Wordings, yes_or_no: bool = False) -> Readout:
    if not encoder.reads_names:
        return Readout.of(torch.zeros(len(wordings), encoder.dimensions))
    texts = [prompts(name, words, encoder.template) for name, words in wordings.items()]
    rows = torch.from_numpy(encoder.weights_of([text for own in texts for text in own] + [NEUTRAL] * yes_or_no))
    weight = torch.stack([own.mean(0) for own in rows[: len(rows) - yes_or_no].split(list(map(len, texts)))])
    if yes_or_no:
        weight -= (weight.sum(0) - weight + NEUTRAL_WEIGHT * rows[-1]) / (len(weight) - 1 + NEUTRAL_WEIGHT)
    return Readout.of(weight)


def known_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """Summed over a row's yes-or-no labels."""
    known = (labels != UNKNOWN).float()
    return F.binary_cross_entropy_with_logits(outputs, labels.clamp(min=0), known) * labels.shape[1]


def _from_pictures(names: Readout, features: Tensor, labels: Tensor, softmax: bool) -> Readout:
    count, loss = labels.shape[1], F.cross_entropy if softmax else known_loss
    shown, unshown = (Readout(*(part[own] for part in names)) for own in (slice(count), slice(count, None)))
    # Classes compete, so where one has only its name, the others need theirs too.
    trust = TRUSTS[-1] if softmax and len(unshown.bias) else trust_in(shown, features, labels, loss)
    if names.weight.any() and not trust:
        say("The names do not predict the examples' labels, so only the examples count.")
    prior = shown.scaled(trust) if softmax else shown.scaled(trust).centred(features)
    return _stacked(fitted(prior, features, labels, loss), unshown.scaled(trust) if softmax else unshown)


def _from_boxes(encoder: Encoder, names: Readout, examples: DataSet[Any]) -> Readout:
    examples, count = examples.with_split("train", ["train"], MOST_BOX_EXAMPLES), len(examples.classes)
    rows, features = features_of(encoder, examples.sources("train"))
    labels = torch.cat([box_labels(examples, row, own[:, -4:]) for row, own in zip(rows, features, strict=True)])
    shown, unshown = (Readout(*(part[own] for part in names)) for own in (slice(count), slice(count, None)))
    return _stacked(fitted(shown, features[..., :-4].flatten(0, 1).float(), labels, known_loss, BOX_PENALTY), unshown)


def _stacked(*readouts: Readout) -> Readout:
    return Readout(*map(torch.cat, zip(*readouts, strict=True)))
