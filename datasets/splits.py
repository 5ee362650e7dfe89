"""Keeps a set's splits apart, and gives it a validation split where it has none."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from .dataset import BETWEEN, DataSet, Examples, Label, LabelKind, Reading
from .holding_out import hold_out
from .likeness import also_in, copies_among
from .notes import Notes
from .split_names import UNSPLIT, UNUSED
from .version_1 import version_1_split

# In a larger set, a training picture is known as a held-out one by its path alone.
MOST_COMPARED = 200_000
MOST_SEARCHED_FOR_COPIES = 20_000


def kept_apart(
    reading: Reading, kind: LabelKind[Label], *, tests_may_repeat: bool = False
) -> tuple[dict[str, Examples[Label]], Examples[Label]]:
    """Train, val and test, with no picture of one in another, and the examples that none of them may have."""
    files, notes = reading.examples.files, reading.notes
    rows = {split: np.flatnonzero(reading.splits == split) for split in ("train", UNSPLIT, "val", "test", UNUSED)}
    rows["train"] = np.concatenate([rows["train"], rows.pop(UNSPLIT)])
    if kind.one_row_a_picture:
        rows = {split: np.fromiter({files[row]: row for row in own}.values(), int) for split, own in rows.items()}
    notes.add_each("Pictures whose split is `unused`, left out", files[rows[UNUSED]])
    dropped = [rows.pop(UNUSED)]
    for split in ("val", "test"):
        repeated = _repeated(files[rows["train"]], files[rows[split]])
        if len(repeated) and repeated.all():
            notes.add("Splits that repeat all training pictures, not used", split)
            again = _repeated(files[rows[split]], files[rows["train"]])
            dropped.append(rows[split][~again])
            rows[split] = rows[split][:0]
            continue
        notes.add_each(f"Training pictures that are also in {split}, not trained on", files[rows["train"][repeated]])
        dropped.append(rows["train"][repeated])
        rows["train"] = rows["train"][~repeated]
    if not tests_may_repeat:
        repeated = _repeated(files[rows["test"]], files[rows["val"]])
        notes.add_each("Test pictures that are also in val, not scored as a test", files[rows["test"][repeated]])
        dropped.append(rows["test"][repeated])
        rows["test"] = rows["test"][~repeated]
    splits = {split: reading.examples.take(own) for split, own in rows.items() if len(own)}
    if len(files) <= MOST_SEARCHED_FOR_COPIES:
        _note_contradictions(reading.examples, kind, notes)
    return splits, reading.examples.take(np.concatenate(dropped))


def _repeated(files: np.ndarray, others: np.ndarray) -> np.ndarray:
    if len(files) <= MOST_COMPARED or not len(others):
        return np.array(also_in(files.tolist(), others.tolist()), bool) if len(others) else np.zeros(len(files), bool)
    return np.fromiter(map(set(others.tolist()).__contains__, files.tolist()), bool)


def _note_contradictions(examples: Examples[Any], kind: LabelKind[Any], notes: Notes) -> None:
    copies = defaultdict(list)
    for row, content in enumerate(copies_among(examples.files.tolist()) if examples.labels.size else ()):
        copies[content].append(row)
    for first, *others in copies.values():
        if any(not kind.equal(examples.labels[first], examples.labels[other]) for other in others):
            names = dict.fromkeys(examples.files[[first, *others[:2]]])
            notes.add("Identical pictures with different labels, which cannot both be learnt", " = ".join(names))


def with_validation(
    dataset: DataSet[Label], trained: np.ndarray | None = None, *, version_1: bool = False
) -> DataSet[Label]:
    """`trained` marks training pictures that the starting model has seen, which val then avoids."""
    pool = dataset.splits.get("train")
    if "val" in dataset.splits or pool is None or len(pool) < 2:
        return dataset
    division = dataset.kind.divide(pool) or (version_1_split(dataset) if version_1 else hold_out(dataset, trained))
    train, validation = pool.take(division.train), pool.take(division.validation)
    between = pool.take(~(division.train | division.validation))
    held_out = (
        f"No validation split was given, so {len(validation):,} of {len(pool):,} pictures "
        f"({100 * len(validation) / len(pool):.2g}%) are held out as val, {division.rule}."
    )
    if len(between):
        held_out += f" {len(between):,} more lie too close to the other side, and are used for neither."
    splits = {"train": train, "val": validation} | {key: own for key, own in dataset.splits.items() if key != "train"}
    splits, unused = {split: part for split, part in splits.items() if len(part)}, dataset.unused | {BETWEEN: between}
    return replace(dataset, splits=splits, held_out=held_out, caveat=division.caveat, unused=unused)
