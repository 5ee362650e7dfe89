"""An exported file as a Network."""

import io
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..messages import UserError, needs
from ..options import ExportFormat, FilePath
from ..threads import cores, in_order
from . import runtimes
from .description import EXPORT_FORMAT_VERSION, Description, chosen_heads
from .network import Network, check_numbers
from .overlaps import LOWEST_THRESHOLD, Boxes, suppress
from .pictures import PictureError, Source
from .results import Answers

SUFFIXES: dict[str, ExportFormat] = {".onnx": "onnx", ".tflite": "litert", ".pte": "executorch"}
RUNTIME_NAMES = {"onnx": "ONNX Runtime", "litert": "LiteRT", "executorch": "ExecuTorch"}
MAX_FILE_BYTES = 2 << 30
MOST_FAINT_A_CLASS = 300


def format_of(path: FilePath) -> ExportFormat | None:
    return SUFFIXES.get(Path(path).suffix.lower())


def is_ours(content: bytes) -> bool:
    """Whether an ONNX file was written by `export`."""
    return runtimes.onnx_metadata(content) is not None


def open_exported(
    path: FilePath, threshold: float | None = None, heads: list[str] | None = None, *, every_label: bool = False
) -> "ExportedNetwork":
    format, file = format_of(path), Path(path)
    if not format or not file.is_file():
        raise UserError(f"{path} is not a file. `export` writes one from a trained model.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GB.")
    try:
        network = ExportedNetwork(file.read_bytes(), format, threshold, heads, every_label=every_label)
        network.answer(np.zeros(network.description.size.batch(), np.uint8))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    except Exception as error:  # each runtime has errors of its own
        raise UserError(f"{path} is damaged. Export the model again. ({error!s:.200})") from error
    return network


class ExportedNetwork(Network):
    def __init__(
        self,
        content: bytes,
        format: ExportFormat,
        threshold: float | None = None,
        heads: list[str] | None = None,
        *,
        every_label: bool = False,
    ) -> None:
        self.format, self.size, self.every_label = format, len(content), every_label
        self._whole = _description(content, format)
        names = chosen_heads(list(self._whole.heads), heads)
        self.description = msgspec.structs.replace(self._whole, heads={name: self._whole.heads[name] for name in names})
        own = {name: head.threshold for name, head in self.description.heads.items() if head.has_boxes}
        self._thresholds = own if threshold is None else dict.fromkeys(own, threshold)
        self._outputs = [output for output in self._whole.outputs() if output[0] in names or format != "onnx"]
        self._tensors = [self._whole.tensor_name(*output) for output in self._outputs]
        self._content = content
        if format == "onnx":
            self._content = content if len(names) == len(self._whole.heads) else _only(content, self._tensors)
            self._run = self._onnx_run(threads=0)
        else:
            is_litert = format == "litert"
            self._run = runtimes.litert_run(content, self._tensors) if is_litert else runtimes.executorch_run(content)

    def _onnx_run(self, threads: int) -> runtimes.Run:
        constants = {}
        for name, threshold in self._thresholds.items() if self._whole.nms else ():
            constants[f"{name}_threshold"] = np.array([threshold], np.float32)
            if threshold < LOWEST_THRESHOLD:  # NMS of every faint box would take a hundred times as long
                constants[f"{name}_most_a_class"] = np.array([MOST_FAINT_A_CLASS])
            if self.every_label and self._whole.heads[name].one_label:
                constants[f"{name}_overlap_across_classes"] = np.ones(1, np.float32)
        session = runtimes.onnx_session(self._content, threads, constants)
        return lambda pixels: session.run(self._tensors, {runtimes.INPUT: pixels})

    @cached_property
    def _on_one_thread(self) -> "ExportedNetwork":
        twin = object.__new__(ExportedNetwork)
        vars(twin).update(vars(self), _run=self._onnx_run(threads=1))
        return twin

    @property
    def batch_size(self) -> int:
        return 1

    def run(self, sources: Iterable[Source]) -> Iterator[Answers | PictureError]:
        if self.format != "onnx":
            return super().run(sources)
        # A picture for each core is faster than all cores on each picture.
        return in_order(self._on_one_thread.run_one, sources, ahead=2 * cores())

    def answer(self, pixels: np.ndarray) -> list[Answers]:
        return [self._answer(picture[None]) for picture in pixels]

    def _answer(self, pixels: np.ndarray) -> Answers:
        parts: dict[str, list[np.ndarray]] = defaultdict(list)
        for (name, _), tensor in zip(self._outputs, self._run(pixels), strict=True):
            parts[name].append(tensor)
        return {name: self._head_answer(name, parts[name]) for name in self.description.heads}

    def _head_answer(self, name: str, parts: list[np.ndarray]) -> Any:
        check_numbers(parts)
        if name not in self._thresholds:
            return tuple(part[0] for part in parts)
        if self._whole.nms:
            return Boxes(*parts)
        found = suppress(parts[0][0], parts[1][0], self._thresholds[name], self._whole.heads[name].nms_overlap)
        return self.reported(name, found)


class _Version(msgspec.Struct):
    format_version: int


def _description(content: bytes, format: ExportFormat) -> Description:
    text = runtimes.onnx_metadata(content) if format == "onnx" else runtimes.appended_description(io.BytesIO(content))
    if text is None:
        raise UserError(
            "it is damaged, or `export` did not write it, so it does not say what its outputs mean."
            + " For another tool's model, add --teacher-output." * (format == "onnx")
        )
    if not 1 <= (version := msgspec.json.decode(text, type=_Version).format_version) <= EXPORT_FORMAT_VERSION:
        raise UserError("it needs a newer release of mobilenets.")
    description = msgspec.json.decode(text, type=Description)
    if description.checksum and zlib.crc32(memoryview(content)[: description.checksum[0]]) != description.checksum[1]:
        raise UserError("it is damaged, or was changed after it was verified. Export the model again.")
    return msgspec.structs.replace(description, bit_depth=16) if version == 1 else description


def _only(content: bytes, outputs: list[str]) -> bytes:
    """The graph less what the outputs do not need. ONNX Runtime would run all of it."""
    with needs(None):
        import onnx.utils

    extractor = onnx.utils.Extractor(onnx.load_from_string(content))
    return extractor.extract_model([runtimes.INPUT], outputs).SerializeToString()
