"""Top-1, top-5 and each class's accuracy."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...datasets.dataset import DataSet
from ...inference.description import HeadDescription
from ..task import Findings, class_places

NEVER = 10**9


class Guess(NamedTuple):
    rank: int
    """How many classes came before the true one."""
    label: str
    score: float


class ClassFindings(Findings):
    @classmethod
    def keeper(cls, head: HeadDescription, dataset: DataSet[Any]) -> Callable[[Any, Any], Guess]:
        places = class_places(head, dataset)

        def guess(answer: Any, label: int) -> Guess:
            scores, truth = answer[0], places[label]
            rank = (scores > scores[truth]).sum() + (scores[:truth] == scores[truth]).sum() if truth >= 0 else NEVER
            return Guess(rank, head.classes[scores.argmax()], scores.max())

        return guess

    @cached_property
    def ranks(self) -> np.ndarray:
        return np.array([guess.rank for guess in self.answers])

    def headline(self) -> dict[str, Any]:
        return {"top1": float((self.ranks < 1).mean()), "top5": float((self.ranks < 5).mean())}

    def details(self) -> dict[str, Any]:
        dataset, labels = self.dataset, self.examples.labels
        counts, hits = (np.bincount(part, minlength=len(dataset.classes)) for part in (labels, labels[self.ranks == 0]))
        common = np.argsort(-(dataset.class_counts("train") if "train" in dataset.splits else counts), kind="stable")
        baseline = {f"top{most}": float(counts[common[:most]].sum() / len(labels)) for most in (1, 5)}
        rows = zip(dataset.classes, hits.tolist(), counts.tolist(), strict=True)
        per_class = {name: {"accuracy": hit / count if count else None, "pictures": count} for name, hit, count in rows}
        return {"baseline": {"name": "the majority class"} | baseline, "per_class": per_class}
