"""A teacher, whichever file it came from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch.utils.flop_counter import FlopCounterMode

from ..engine.model import Model
from ..engine.network import TorchNetwork
from ..inference.description import HeadDescription
from ..inference.network import FAINTEST_SCORE, Network

OUTSIDE_HEAD = "teacher"


@dataclass(frozen=True)
class Teacher:
    network: Network
    """With one head. A detector gives its faint boxes too, with every label."""
    runtime: str
    mult_adds: int | None
    """None where `cost` must count them."""
    parameters: int | None
    fingerprint: str = ""
    """Changes with its file, its wordings or its examples."""

    @classmethod
    def of(cls, model: Model, threshold: float | None = FAINTEST_SCORE) -> "Teacher":
        cost = model.cost()
        return cls(
            TorchNetwork(model, threshold, every_label=True), "PyTorch", cost.mult_adds.total(), cost.parameters.total()
        )

    @property
    def name(self) -> str:
        return next(iter(self.network.description.heads))

    @property
    def head(self) -> HeadDescription:
        return self.network.description.heads[self.name]

    def cost(self) -> dict[str, int | None]:
        black = np.zeros(self.network.description.size.batch(), np.uint8)
        mult_adds = self.mult_adds or count_mult_adds(lambda: self.network.answer(black))
        return {"mult_adds": mult_adds, "parameters": self.parameters}


def count_mult_adds(run: Callable[[], object]) -> int | None:
    with FlopCounterMode(display=False) as counter:
        run()
    return counter.get_total_flops() // 2 or None
