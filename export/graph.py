"""The module that every format converts, and what a converter must do."""

import contextlib
import importlib
import io
import logging
import os
import threading
import warnings
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.fx import GraphModule

from ..engine.model import Model
from ..inference.runtimes import DESCRIPTION_FILE
from ..messages import needs
from .equalising import equalise
from .quantising import Operators, quantised
from .tuning import tune

STANDARD_ERROR = 2
EQUALISING_PICTURES = 48
VIEWS = (torch.ops.aten.view.default, torch.ops.aten._unsafe_view.default)


class Graph(nn.Module):
    """uint8 (1, height, width, 3) -> named tensors. Boxes are shares of the sides, before NMS."""

    def __init__(self, model: Model, format: str) -> None:
        super().__init__()
        self.model = model.for_inference().to(memory_format=torch.contiguous_format)
        self.description = model.description()
        for head in self.model.heads.values():
            head.prepare_export(format)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for name, outputs in self.model(pixels).items():
            names = (self.description.tensor_name(name, part) for part in self.description.heads[name].kind.tensors)
            tensors |= zip(names, self.model.heads[name].exported(outputs, self.model.size), strict=True)
        return tensors


class Converter(ABC):
    """Makes one format's files of a model."""

    format: str
    package: str
    """The converter's own, which an extra of the format's name installs."""
    operators = Operators

    def __init__(self, model: Model, *, nms: bool, any_batch: bool = False) -> None:
        self.graph, self.example, cost = Graph(model, self.format).eval(), model.example_input(), model.cost()
        with needs(self.format), quietly():  # before any tuning
            importlib.import_module(self.package)
        self.description, self.any_batch = msgspec.structs.replace(model.description(), nms=nms), any_batch
        self.description.mult_adds, self.description.parameters = cost.mult_adds.total(), cost.parameters.total()

    @abstractmethod
    def converted(self, module: nn.Module, int8: bool) -> bytes: ...

    def traced_inputs(self) -> dict[str, Any]:
        """Arguments for torch.export. It would take a batch of 1 for fixed."""
        shapes = ({0: torch.export.Dim("batch")},) if self.any_batch else None
        return {"args": (torch.cat([self.example] * (1 + self.any_batch)),), "dynamic_shapes": shapes}

    def in_float(self) -> bytes:
        return self.converted(self.graph, int8=False)

    def in_int8(self, pictures: Sequence[np.ndarray]) -> bytes:
        module, inputs = self.functional_graph(), [torch.tensor(pixels[None]) for pixels in pictures]
        equalise(module, inputs[:EQUALISING_PICTURES])
        tuning = tune(module, inputs, self.operators.largest_weight)
        return self.converted(quantised(module, tuning, self.operators), int8=True)

    def functional_graph(self) -> GraphModule:
        """No operator in it works in place, or relies on a layout in memory."""
        with quietly():
            program = torch.export.export(self.graph, **self.traced_inputs())
            module = program.run_decompositions({}).module(check_guards=False)
        for node in module.graph.nodes:
            node.target = torch.ops.aten.reshape.default if node.target in VIEWS else node.target
        return module

    def described(self, network: bytes, int8: bool) -> bytes:
        checksum = len(network), zlib.crc32(network)
        return msgspec.json.encode(msgspec.structs.replace(self.description, int8=int8, checksum=checksum))

    def with_archive(self, content: bytes, int8: bool) -> bytes:
        """Runtimes pass over a ZIP archive at the file's end, and any unzip tool opens it."""
        file = io.BytesIO(content)
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(zipfile.ZipInfo(DESCRIPTION_FILE), self.described(content, int8))
            for name, head in self.description.heads.items():
                if head.classes:
                    labels = zipfile.ZipInfo(self.description.tensor_name(name, "labels.txt"))
                    archive.writestr(labels, "".join(f"{label}\n" for label in head.classes))
        return file.getvalue()


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Converters report every pass of their own. Beside other threads they must: the streams are theirs too."""
    if sum(not type(thread).__module__.startswith("tqdm") for thread in threading.enumerate()) > 1:
        yield
        return
    level, errors = logging.root.manager.disable, os.dup(STANDARD_ERROR)
    logging.disable(logging.ERROR)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), STANDARD_ERROR)  # for their compiled parts
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        os.dup2(errors, STANDARD_ERROR)
        os.close(errors)
        logging.disable(level)
