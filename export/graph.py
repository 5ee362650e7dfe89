"""The module that every format converts, and what a converter must do."""

import contextlib
import io
import logging
import os
import warnings
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from ..backbone.cost import Cost
from ..engine.model import Model
from ..inference.description import OUTPUTS, Description
from ..inference.runtimes import DESCRIPTION_FILE

STANDARD_ERROR = 2


class Graph(nn.Module):
    """uint8 (1, side, side, 3) -> named tensors. Boxes are shares of the sides, before NMS."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model.for_inference().to(memory_format=torch.contiguous_format)
        self.description = model.description()

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for name, outputs in self.model(pixels).items():
            task = self.description.heads[name].task
            if task == "detect":
                boxes = (outputs[0] / pixels.shape[1]).clamp(0, 1)
                outputs = boxes[:, :, 0] if boxes.shape[2] == 1 else boxes, outputs[1]
            tensors |= {
                self.description.tensor_name(name, part): output
                for part, output in zip(OUTPUTS[task], outputs, strict=True)
            }
        return tensors


class Converter(ABC):
    """Makes one format's files of a model."""

    # Early layers suffer most from quantising, and hold few of the weights. Each rung keeps more of them in float.
    ladder: tuple[int | None, ...] = (0, 5, 14, 26, None)

    def __init__(self, model: Model, *, nms: bool, cost: Cost | None = None) -> None:
        """`cost` is that of the model before its batch norms were folded."""
        self.graph, self.example, cost = Graph(model).eval(), model.blank_input(), cost or model.cost()
        self.description = msgspec.structs.replace(
            model.description(), nms=nms, mult_adds=cost.mult_adds.total(), parameters=cost.parameters.total()
        )

    @abstractmethod
    def in_float(self) -> bytes: ...

    @abstractmethod
    def in_int8(self, calibration: Sequence[np.ndarray], float_layers: int | None) -> bytes:
        """The first `float_layers` convolutions compute in float. With None, no layer has a calibrated scale."""

    def described(self, int8: bool) -> Description:
        return msgspec.structs.replace(self.description, int8=int8)

    def with_archive(self, content: bytes, int8: bool) -> bytes:
        """Runtimes pass over a ZIP archive at the file's end, and any unzip tool opens it."""
        file = io.BytesIO(content)
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(zipfile.ZipInfo(DESCRIPTION_FILE), msgspec.json.encode(self.described(int8)))
            for name, head in self.description.heads.items():
                if head.classes:
                    labels = zipfile.ZipInfo(self.description.tensor_name(name, "labels.txt"))
                    archive.writestr(labels, "".join(f"{label}\n" for label in head.classes))
        return file.getvalue()


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Converters report every pass of their own."""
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
