"""`inspect`: what a data set holds and what is wrong with it."""

from typing import Any

import numpy as np

from ..datasets.cache import damage
from ..datasets.detection.records import DetectionSet
from ..datasets.labelled.records import UNKNOWN, LabelledSet
from ..datasets.reading import DataSet, recognise
from ..inference.network import in_order
from ..inference.pictures import size_of
from ..options import InspectOptions

PLACES_SHOWN = 20
MOST_DECODED, SIZES_SAMPLED = 20_000, 500


def run_inspection(options: InspectOptions) -> dict[str, Any]:
    dataset = _decoded(recognise(options.data, options, options.task))
    splits = {}
    for split, pictures in dataset.splits.items():
        own = _boxes(dataset, split) if isinstance(dataset, DetectionSet) else _labels(dataset, split)
        splits[split] = {"pictures": len(pictures)} | own | {"median_size": _median_size(dataset, split)}
    kind = {"task": dataset.task, "format": dataset.format, "classes": dataset.classes}
    return kind | {"splits": splits, "findings": dataset.remarks(PLACES_SHOWN)}


def _decoded(dataset: DataSet) -> DataSet:
    """Less the pictures that cannot be decoded. Of a large set, a sample is tried."""
    sources = dataset.with_split("all", list(dataset.splits), MOST_DECODED).sources("all")
    if len(sources) < sum(map(len, dataset.splits.values())):
        dataset.notes.add(f"Sets so large that only {len(sources):,} pictures were decoded", dataset.root)
    damaged = {source: error for source, error in zip(sources, in_order(damage, sources), strict=True) if error}
    dataset.notes.add_each("Pictures that cannot be read, skipped", damaged.values())
    return dataset.without(damaged)


def _median_size(dataset: DataSet, split: str) -> list[int]:
    sample = dataset.with_split(split, [split], SIZES_SAMPLED).sources(split)
    sizes = [size_of(source) for source in sample if not damage(source)]
    return np.median(sizes or [(0, 0)], axis=0).astype(int).tolist()


def _boxes(dataset: DetectionSet, split: str) -> dict[str, Any]:
    pictures, counts = dataset.splits[split], dataset.box_counts(split)
    return {
        "boxes": int(counts.sum()),
        "crowd_or_difficult_boxes": sum(int((~picture.counted).sum()) for picture in pictures),
        "pictures_without_boxes": sum(not len(picture.boxes) for picture in pictures),
        "most_boxes_in_a_picture": max(len(picture.boxes) for picture in pictures),
        "classes": dict(zip(dataset.classes, counts.tolist(), strict=True)),
    }


def _labels(dataset: LabelledSet, split: str) -> dict[str, Any]:
    labels = dataset.splits[split].labels
    if dataset.pairs is not None:
        return {"pairs": len(dataset.pairs), "pairs_of_one_person": int(dataset.pairs[:, 2].sum())}
    if dataset.task == "geolocate":
        return {
            "distinct_places": len(np.unique(labels @ [1, 1j])),
            "south_of_the_equator": int((labels[:, 0] < 0).sum()),
        }
    if dataset.task is None:
        return {}
    unknown = {"unknown_labels": int((labels == UNKNOWN).sum())} if dataset.task == "attributes" else {}
    return unknown | {"classes": dict(zip(dataset.classes, dataset.class_counts(split).tolist(), strict=True))}
