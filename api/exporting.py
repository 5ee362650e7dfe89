"""`export`: converts, verifies, and only then writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..datasets.dataset import DataSet
from ..datasets.index import data_path
from ..datasets.labels.none import UNLABELLED
from ..datasets.notes import NoLabels
from ..datasets.splits import with_validation
from ..datasets.trained_on import for_model
from ..engine.model import Model
from ..engine.network import TorchNetwork
from ..export.executorch_file import ExecuTorchConverter
from ..export.graph import Converter
from ..export.litert_file import LiteRtConverter
from ..export.onnx_file import OnnxConverter
from ..export.verifying import FLOAT_DRIFT, Comparison, Reference, check_batch, made_up_pictures, tuning_pictures
from ..files import check_outputs, write_atomically
from ..inference.description import Description
from ..inference.exported import RUNTIME_NAMES, SUFFIXES, ExportedNetwork, format_of
from ..inference.network import FAINTEST_SCORE, Network
from ..inference.pictures import Source
from ..inference.timing import latency_ms
from ..messages import UserError, counted, figure, say
from ..options import ExportFormat, ExportOptions
from ..tasks.detection.head import DetectionHead
from ..tasks.models import open_model
from ..tasks.registry import task_named
from .head_data import data_of_heads, labelled_sets, read_as_trained

CONVERTERS: dict[str, type[Converter]] = {
    own.format: own for own in (OnnxConverter, LiteRtConverter, ExecuTorchConverter)
}
COMPARED_PICTURES, SCORED_PICTURES = 300, 5000
# Changed answers go both ways, so agreement falls several times faster than a score does.
DISAGREEMENT_PER_TOLERANCE = 5


def run_export(options: ExportOptions) -> dict[str, Any]:
    format, out = _destination(options)
    model = open_model(options.model, options.proposals).only(options.heads)
    _apply_options(model, options)
    trained = TorchNetwork(model, FAINTEST_SCORE)
    labelled, sets = _read(trained.description, options)
    if options.description:
        label_files = [file for dataset in [*labelled.values(), *sets.values()] for file in dataset.label_files]
        check_outputs([Path(options.description)], overwrite=options.overwrite, inputs=label_files)
    held_out = {name: _sample(dataset, _held_out_split(dataset), COMPARED_PICTURES) for name, dataset in sets.items()}
    if not options.int8:
        held_out = {name: [*held_out.get(name, ()), *made_up_pictures()] for name in model.heads}
    say(f"Converting for {RUNTIME_NAMES[format]}.")
    nms = options.nms and format == "onnx" and not options.any_batch
    remarks = []
    try:
        converter = CONVERTERS[format](model, nms=nms, any_batch=options.any_batch)
        if options.int8:
            training = {name: _sample(dataset, "train", SCORED_PICTURES) for name, dataset in sets.items()}
            tuned_on = tuning_pictures(trained, training)
            say(f"Tuning INT8 against the float model, on {counted(len(tuned_on), 'training picture')}.")
            content = converter.in_int8(tuned_on)
        else:
            content = converter.in_float()
        exported = ExportedNetwork(content, format, FAINTEST_SCORE)
        if options.any_batch:
            check_batch(content, trained)
    except UserError:
        raise
    except Exception as error:  # each converter has errors of its own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UserError(f"The converter for {RUNTIME_NAMES[format]} cannot do this model: {cause:.300}") from error
    compared = Reference(trained, held_out).compare(exported)
    if silent := [name for name, part in compared.items() if part.agreement is None]:
        if options.int8 and options.tolerance < 1:
            raise UserError(f"{silent[0]} finds nothing in the held-out pictures, so INT8 cannot be verified on them.")
        # Without a threshold every picture gives boxes.
        pictures = {name: made_up_pictures() for name in silent}
        faint = Reference(TorchNetwork(model, 0), pictures).compare(ExportedNetwork(content, format, 0))
        _check_float({} if options.int8 else faint, format)
        remarks += [f"{name} finds nothing in these pictures, so its faintest boxes were compared." for name in silent]
    if not options.int8:
        _check_float(compared, format)
    scored: list[Network] = []
    if labelled:
        scored.append(TorchNetwork(model, FAINTEST_SCORE, every_label=True))
        scored.append(ExportedNetwork(content, format, FAINTEST_SCORE, every_label=True))
    heads = {name: _verdict(name, own, scored, labelled.get(name), options) for name, own in compared.items()}
    sides = {
        "trained": {"bytes": _size(model), "latency_ms": latency_ms(TorchNetwork(model))},
        "exported": {"bytes": len(content), "latency_ms": latency_ms(ExportedNetwork(content, format))},
    }
    remarks += _budget_remarks(model, options.int8, sides["exported"]["latency_ms"]) if format == "onnx" else []
    for name in trained.tilings:
        remarks.append(f"{name} sees a picture as tiles, and the times are for one. Your app must cut and merge them.")
    remarks += [] if sets else ["It was compared on generated pictures. Add --data to score both models on yours."]
    write_atomically(out, content)
    if options.description:
        write_atomically(Path(options.description), msgspec.json.format(msgspec.json.encode(exported.description)))
        remarks.append(f"Its description: {options.description}")
    file = {"file": str(out), "format": format, "runtime": RUNTIME_NAMES[format], "int8": options.int8}
    return file | sides | {"heads": heads, "remarks": remarks}


def _destination(options: ExportOptions) -> tuple[ExportFormat, Path]:
    if format_of(options.model):
        raise UserError(f"{options.model} is exported already. Give the trained model.pt.")
    if options.int8 and not options.data:
        raise UserError("--int8 needs --data: pictures to tune on, and others to check the result on.")
    format = options.format or (options.out and format_of(options.out)) or "onnx"
    suffix = next(suffix for suffix, own in SUFFIXES.items() if own == format)
    out = Path(options.out or Path(options.model).with_suffix("").as_posix() + "-int8" * options.int8 + suffix)
    described = [Path(options.description)] if options.description else []
    if described and described[0].suffix.lower() != ".json":
        raise UserError(f"--description {options.description} must end in .json.")
    if options.any_batch and format != "onnx":
        raise UserError("--any-batch is for ONNX files.")
    check_outputs([out, *described], overwrite=options.overwrite, inputs=[Path(options.model)])
    if format_of(out) != format:
        raise UserError(f"--out {out} must end in {suffix}, by which {format} files are recognised.")
    return format, out


def _apply_options(model: Model, options: ExportOptions) -> None:
    if options.any_batch and any(head.proposals for head in model.heads.values()):
        raise UserError("Faster-RCNN takes one picture at a time. Leave out --any-batch.")
    if options.threshold is not None:
        if not (detectors := [head for head in model.heads.values() if isinstance(head, DetectionHead)]):
            raise UserError("--threshold is for detectors. This file will give every score, for your app to judge.")
        for head in detectors:
            head.threshold = options.threshold


def _read(model: Description, options: ExportOptions) -> tuple[dict[str, DataSet], dict[str, DataSet]]:
    """By head: the sets with its labels, and the sets of its pictures, labelled or not."""
    if not options.data:
        return {}, {}

    def divide(name: str, dataset: DataSet) -> DataSet:
        return with_validation(for_model(dataset, model.heads[name].trained_on))

    try:
        labelled = labelled_sets(model, data_path(options.data), options, divide)
    except NoLabels:
        labelled = {}
    sets = dict(labelled)
    for name, (path, own) in data_of_heads(model, options.data, options).items():
        if name not in labelled or labelled[name].pairs is not None:
            sets[name] = divide(name, read_as_trained(model.heads[name], path, UNLABELLED, own))
        if options.int8 and not {"train", "val"} <= sets[name].splits.keys():
            raise UserError(f"--int8 needs train and val pictures, and {path} has only {', '.join(sets[name].splits)}.")
    if options.int8 and (left_out := [name for name in model.heads if name not in sets]):
        raise UserError(f"{options.data} has no data for {', '.join(left_out)}. Add it, or choose --heads.")
    return labelled, sets


def _held_out_split(dataset: DataSet) -> str:
    return next(split for split in ("val", "test", "train") if split in dataset.splits)


def _sample(dataset: DataSet, split: str, most: int) -> Sequence[Source]:
    return dataset.with_split(split, [split], most).sources(split)


def _check_float(compared: dict[str, Comparison], format: ExportFormat) -> None:
    for name, part in compared.items():
        if not part.drift <= FLOAT_DRIFT:
            gap = f"In {RUNTIME_NAMES[format]}, the scores of {name} are off by {part.drift:.3f}"
            raise UserError(f"{gap}, so nothing was written. Try another --format.")


def _verdict(
    name: str, compared: Comparison, networks: Sequence[Network], dataset: DataSet | None, options: ExportOptions
) -> dict[str, Any]:
    """Raises where the file loses too much. With a data set, `networks` are the trained and the exported one."""
    result: dict[str, Any] = {"agreement": compared.agreement, "pictures": compared.pictures}
    result |= dict.fromkeys(("metric", "split", "trained", "exported"))
    remedy = "Nothing was written. Raise --tolerance, or export without --int8."
    if dataset:
        task = task_named(networks[0].description.heads[name].task)
        split, metric = _held_out_split(dataset), task.metrics[0]
        sample = dataset.with_split(split, [split], SCORED_PICTURES)
        before, after = (task.score(network, name, sample, split).headline()[metric] for network in networks)
        if before is not None and before - after > options.tolerance + 1e-9:
            raise UserError(f"{name}'s {metric} on {split} would fall from {before:.3f} to {after:.3f}. {remedy}")
        return result | {"metric": metric, "split": split, "trained": before, "exported": after}
    if options.int8 and 1 - (compared.agreement or 0) > DISAGREEMENT_PER_TOLERANCE * options.tolerance + 1e-9:
        raise UserError(f"{name} would agree with the trained model only to {figure(compared.agreement)}. {remedy}")
    return result


def _size(model: Model) -> int:
    return sum(tensor.nbytes for tensor in model.state_dict().values())


def _budget_remarks(model: Model, int8: bool, milliseconds: float) -> list[str]:
    if not model.budget_ms:
        return []
    over = milliseconds > model.budget_ms
    verdict = f"{'OVER' if over else 'within'} its budget of {model.budget_ms:g} ms"
    return [f"On this machine it takes {milliseconds:.1f} ms, {verdict}." + " Try --int8." * (over and not int8)]
