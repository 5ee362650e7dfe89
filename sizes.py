"""The size of a network's input."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from .messages import UserError

LEAST_SIDE, MOST_SIDE = 32, 2048
# As files hold it: a square's side, or else the width and the height.
Resolution = int | tuple[int, int]


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def of(cls, resolution: int | str | Sequence[int]) -> "Size":
        """From a side, from "WxH", or from the two."""
        if not isinstance(resolution, str):
            return cls(resolution, resolution) if isinstance(resolution, int) else cls(*resolution)
        if not (sides := re.fullmatch(r"(\d{1,9})(?:[x\N{MULTIPLICATION SIGN}](\d{1,9}))?", resolution.lower())):
            raise UserError(f"--resolution takes a side or WIDTHxHEIGHT, such as 320 or 320x192, not {resolution!r}.")
        return cls(int(sides[1]), int(sides[2] or sides[1]))

    @classmethod
    def of_batch(cls, shape: Sequence[int]) -> "Size":
        return cls(shape[2], shape[1])

    def batch(self, pictures: int = 1) -> tuple[int, int, int, int]:
        """The shape of that many RGB pictures."""
        return pictures, self.height, self.width, 3

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def side(self) -> float:
        """That of a square of the same area."""
        return math.sqrt(self.area)

    @property
    def resolution(self) -> Resolution:
        return self.width if self.width == self.height else (self.width, self.height)

    @property
    def as_option(self) -> int | str:
        return self.width if self.width == self.height else f"{self.width}x{self.height}"

    def __str__(self) -> str:
        return str(self.as_option)

    def checked(self) -> "Size":
        if not LEAST_SIDE <= min(self) <= max(self) <= MOST_SIDE:
            raise UserError(f"--resolution must lie between {LEAST_SIDE} and {MOST_SIDE}, not {self}.")
        return self
