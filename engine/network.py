"""A trained model as a Network."""

import numpy as np
import torch

from ..inference.network import Network, check_numbers
from ..inference.results import Answers
from ..sizes import Size
from .model import Model


class TorchNetwork(Network):
    """A frozen copy of the model. `threshold` replaces its detectors' own, and `quick` caps their work."""

    def __init__(
        self,
        model: Model,
        threshold: float | None = None,
        heads: list[str] | None = None,
        *,
        quick: bool = False,
        every_label: bool = False,
    ) -> None:
        self.model = model.only(heads).for_inference()
        self.description = self.model.description()
        self._threshold, self._quick, self.every_label = threshold, quick, every_label

    @torch.inference_mode()
    def answer(self, pixels: np.ndarray) -> list[Answers]:
        outputs = self.model(torch.from_numpy(pixels).to(self.model.device))
        outputs = {name: [part.cpu() for part in parts] for name, parts in outputs.items()}
        check_numbers(part.numpy() for parts in outputs.values() for part in parts)
        settings = Size.of_batch(pixels.shape), self._threshold, self._quick
        by_head = [head.answers(outputs[name], *settings) for name, head in self.model.heads.items()]
        return [
            {name: self.reported(name, own) for name, own in zip(outputs, answers, strict=True)}
            for answers in zip(*by_head, strict=True)
        ]
