"""Top-1, top-5 and each class's accuracy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...datasets.dataset import DataSet, Examples
from ...datasets.names import match_names
from ...inference.network import Network
from ..answers import answered

NEVER = 10**9


@dataclass
class ClassFindings:
    dataset: DataSet
    split: str
    examples: Examples
    ranks: np.ndarray
    """How many classes came before the true one."""
    guesses: list[str]
    confidences: np.ndarray

    def headline(self) -> dict[str, Any]:
        return {"top1": float((self.ranks < 1).mean()), "top5": float((self.ranks < 5).mean())}

    def metrics(self) -> dict[str, Any]:
        dataset, labels = self.dataset, self.examples.labels
        counts, hits = (np.bincount(part, minlength=len(dataset.classes)) for part in (labels, labels[self.ranks == 0]))
        common = np.argsort(-(dataset.class_counts("train") if "train" in dataset.splits else counts), kind="stable")
        baseline = {f"top{most}": float(counts[common[:most]].sum() / len(labels)) for most in (1, 5)}
        per_class = {
            name: {"accuracy": hit / count if count else None, "pictures": count}
            for name, hit, count in zip(dataset.classes, hits.tolist(), counts.tolist(), strict=True)
        }
        place = {"task": "classify", "split": self.split, "pictures": len(labels)}
        return place | self.headline() | {"baseline": {"name": "the majority class"} | baseline, "per_class": per_class}


def find_classes(network: Network, head: str, dataset: DataSet, split: str) -> ClassFindings:
    known, examples = network.description.heads[head], dataset.splits[split]
    places = match_names(dataset.classes, known.classes, dataset.wordnet_ids, known.wordnet_ids)
    rows = []
    for index, (scores,) in answered(network, head, examples.sources()):
        truth = places[examples.labels[index]]
        rank = (scores > scores[truth]).sum() + (scores[:truth] == scores[truth]).sum() if truth >= 0 else NEVER
        rows.append((index, rank, scores.argmax(), scores.max()))
    read, ranks, guesses, confidences = map(np.array, zip(*rows, strict=True))
    names = [known.classes[guess] for guess in guesses]
    return ClassFindings(dataset, split, examples.take(read), ranks, names, confidences)
