"""Which pictures a model was trained on, so that no score comes from them."""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..inference.description import TrainedOn
from ..messages import UserError, counted
from ..threads import in_order
from .dataset import BETWEEN, DataSet, Label
from .splits import with_validation

MOST_RECORDED, DIGEST_BYTES = 50_000, 4


def record_of(dataset: DataSet[Any], others: Sequence[object] = (), earlier: TrainedOn | None = None) -> TrainedOn:
    """The training pictures and `others`, those too close to them to be scored, and what an `earlier` model saw."""
    parts = filter(None, (dataset.splits["train"], dataset.unused.get(BETWEEN)))
    files = {*map(str, others), *(file for part in parts for file in part.files.tolist())}
    known = _decoded(earlier.pictures or "") if earlier else set()
    digests = sorted(known | set(filter(None, in_order(_digest, files)))) if len(files) <= MOST_RECORDED else None
    pictures = None if digests is None or len(digests) > 2 * MOST_RECORDED else b64encode(b"".join(digests)).decode()
    return TrainedOn(pictures, dataset.crop, dataset.renamed)


def together(*records: TrainedOn | None) -> TrainedOn:
    digests = {digest for record in records if record for digest in _decoded(record.pictures or "")}
    return TrainedOn(b64encode(b"".join(sorted(digests))).decode())


def was_trained_on(files: np.ndarray, record: TrainedOn | None) -> np.ndarray:
    if not (record and record.pictures):
        return np.zeros(len(files), bool)
    return np.fromiter(map(_decoded(record.pictures).__contains__, in_order(_digest, files.tolist())), bool, len(files))


def for_model(dataset: DataSet[Label], record: TrainedOn | None) -> DataSet[Label]:
    """The set with a val and a test that the model has not seen. Val is left out where the whole set is new to it."""
    if dataset.pairs is not None:
        return dataset
    dataset = without_trained(dataset, record)
    if "val" in dataset.splits or "train" not in dataset.splits:
        return dataset
    if record is None or record.pictures is None:
        return _as_it_was_split(dataset, version_1=record is None)
    pool = dataset.splits["train"]
    seen = was_trained_on(pool.files, record)
    if not seen.any() or seen.all():
        return dataset
    held_out = f"Val is the {len(pool) - seen.sum():,} of {len(pool):,} pictures that the model was not trained on."
    splits = dataset.splits | {"train": pool.take(seen), "val": pool.take(~seen)}
    return replace(dataset, splits=splits, held_out=held_out)


def without_trained(dataset: DataSet[Label], record: TrainedOn | None) -> DataSet[Label]:
    """Less the pictures of val and test that the model was trained on. If all are, they stay, and that is said."""
    splits = dict(dataset.splits)
    for split in {"val", "test"} & splits.keys():
        seen = was_trained_on(splits[split].files, record)
        if seen.all():
            dataset.notes.add("Splits that the model was trained on, whose score is flattered", split)
        else:
            trained = splits[split].files[seen]
            dataset.notes.add_each(f"Pictures of {split} that the model was trained on, not scored", trained)
            splits[split] = splits[split].take(~seen)
    return replace(dataset, splits=splits)


def scored_split(dataset: DataSet[Label], record: TrainedOn | None, named: str | None) -> tuple[DataSet[Label], str]:
    """The split that `evaluate` scores: the one that was named, else val, else all there is."""
    if named == "all":
        return dataset.with_split("all", list(dataset.splits)), named
    dataset = for_model(dataset, record)
    if "val" not in dataset.splits and "train" in dataset.splits and named in (None, "val"):
        if was_trained_on(dataset.splits["train"].sample(50).files, record).all():
            raise UserError(
                f"The model was trained on all {counted(len(dataset.splits['train']), 'picture')} of {dataset.root}. "
                "Give others, or add --split all to score these."
            )
        if len(dataset.splits) == 1 and not named:
            return dataset.with_split("all", ["train"]), "all"
        dataset = with_validation(dataset)
    split = named or (next(iter(dataset.splits)) if len(dataset.splits) == 1 else "val")
    if split not in dataset.splits:
        raise UserError(f"{dataset.root} has no split {split}. Choose --split from {', '.join(dataset.splits)}, all.")
    return dataset, split


def _as_it_was_split(dataset: DataSet[Label], version_1: bool) -> DataSet[Label]:
    divided = with_validation(dataset, version_1=version_1)
    if not divided.held_out:
        return divided
    advice = "The model does not list its training pictures. If it was not trained on this folder, add --split all."
    return replace(divided, held_out=" ".join([divided.held_out, *split_changes(dataset, divided) * version_1, advice]))


def split_changes(undivided: DataSet[Any], earlier: DataSet[Any]) -> list[str]:
    """Says so, where a new run would hold out other pictures than `earlier` has."""
    both = earlier, with_validation(undivided)
    before, now = ({*own.splits["val"].files} if "val" in own.splits else set() for own in both)
    change = f"A new run would split it differently: {len(now):,} in val, {len(now - before):,} of them others."
    return [change] if before != now else []


def _digest(file: str) -> bytes | None:
    try:
        with Path(file).open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").digest()[:DIGEST_BYTES]
    except (OSError, ValueError):  # it is named and skipped when its pixels are wanted
        return None


def _decoded(text: str) -> set[bytes]:
    content = b64decode(text)
    return {content[start : start + DIGEST_BYTES] for start in range(0, len(content), DIGEST_BYTES)}
