"""`inspect`: what a data set holds and what is wrong with it."""

from pathlib import Path
from typing import Any

import numpy as np

from ..datasets.cache import damage
from ..datasets.dataset import DataSet
from ..datasets.index import data_path
from ..datasets.reading import recognise
from ..datasets.saving import labels_file
from ..datasets.splits import with_validation
from ..files import check_outputs, write_atomically
from ..inference.pictures import size_of
from ..messages import UserError
from ..options import DataOptions, InspectOptions
from ..tasks.registry import TASKS, task_named
from ..threads import in_order

PLACES_SHOWN = 20
MOST_DECODED, SIZES_SAMPLED = 20_000, 500


def run_inspection(options: InspectOptions) -> dict[str, Any]:
    target = Path(options.save_labels) if options.save_labels else None
    check_outputs(filter(None, [target]), overwrite=options.overwrite, inputs=[data_path(options.data)])
    kind = task_named(options.task).labels if options.task else None
    dataset, objection = recognise(options.data, kind, DataOptions.of(options))
    if target:
        if objection:
            raise UserError(objection)
        check_outputs([target], overwrite=options.overwrite, inputs=dataset.label_files)
    dataset = _decoded(with_validation(dataset))
    if target:
        write_atomically(target, labels_file(dataset, target))
    return {
        "read": dataset.headline(),
        "task": next((task for task in TASKS if task_named(task).labels is dataset.kind), None),
        "format": dataset.format,
        "classes": dataset.classes,
        "counted": dataset.kind.count_title,
        "splits": {split: _summary(dataset, split) for split in dataset.splits},
        "findings": dataset.remarks(PLACES_SHOWN) + [f"Training would stop: {objection}"] * bool(objection),
        "saved": target and str(target),
    }


def _decoded(dataset: DataSet[Any]) -> DataSet[Any]:
    """Less the pictures that cannot be decoded. Of a large set, a sample is tried."""
    sources = dataset.with_split("all", list(dataset.splits), MOST_DECODED).sources("all")
    if len(sources) < len(dataset):
        dataset.notes.add(f"Sets so large that only {len(sources):,} pictures were decoded", dataset.root)
    damaged = {source: error for source, error in zip(sources, in_order(damage, sources), strict=True) if error}
    dataset.notes.add_each("Pictures that cannot be read, skipped", damaged.values())
    return dataset.without(damaged)


def _summary(dataset: DataSet[Any], split: str) -> dict[str, Any]:
    sizes = [size_of(source) for source in dataset.splits[split].sample(SIZES_SAMPLED).sources() if not damage(source)]
    counts = dict(zip(dataset.classes, dataset.class_counts(split).tolist(), strict=True))
    return {
        "pictures": len(dataset.splits[split]),
        **dataset.kind.summary(dataset, split),
        **({"classes": counts} if counts else {}),
        "median_size": np.median(sizes or [(0, 0)], axis=0).astype(int).tolist(),
    }
