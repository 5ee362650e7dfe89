"""A classifier's part of the report."""

from collections import Counter

import numpy as np

from ...engine.sections import Gallery, Section, Table
from ...messages import figure
from ..report_parts import Scores, captioned, result_table
from .scoring import ClassFindings

CONFUSIONS, MISTAKES, MOST_IN_A_MATRIX = 15, 12, 12


def class_sections(scores: Scores, found: ClassFindings) -> list[Section]:
    dataset, sources = found.dataset, found.examples.sources()
    truths = [dataset.classes[label] for label in found.examples.labels]
    classes = [
        [name, f"{trained_on:,}", f"{part['pictures']:,}", figure(part["accuracy"])]
        for (name, part), trained_on in zip(
            scores["val"]["per_class"].items(), dataset.class_counts("train"), strict=True
        )
    ]
    wrong = sorted(np.flatnonzero(found.ranks > 0), key=lambda index: -found.answers[index].score)
    caption = "labelled {0}\npredicted {2} {3:.2f}".format
    mistakes = [captioned(sources[index], caption(truths[index], *found.answers[index])) for index in wrong[:MISTAKES]]
    return [
        result_table(scores, {"top1": "top-1", "top5": "top-5"}),
        _confusions(truths, found),
        Table("Classes", ["class", "train pictures", "val pictures", "val accuracy"], classes, bars=True),
        Gallery("The most confident mistakes", mistakes, note="These are often wrong labels."),
    ]


def _confusions(truths: list[str], found: ClassFindings) -> Table:
    guesses = [guess.label for guess in found.answers]
    pairs = Counter(zip(truths, guesses, strict=True))
    guessed = list(dict.fromkeys([*found.dataset.classes, *guesses]))
    if len(guessed) <= MOST_IN_A_MATRIX:
        rows = [[truth, *(str(pairs[truth, guess] or "") for guess in guessed)] for truth in found.dataset.classes]
        return Table("Confusions", ["labelled ↓ predicted →", *guessed], rows)
    mistaken = Counter((truths[index], guesses[index]) for index in np.flatnonzero(found.ranks > 0))
    rows = [[*pair, str(count)] for pair, count in mistaken.most_common(CONFUSIONS)]
    return Table("Confusions", ["labelled", "predicted", "pictures"], rows, note="The most frequent pairs on val.")
