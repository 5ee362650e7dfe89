"""How many bits a set's 16-bit pictures use. Cameras often fill only 10, 12 or 14."""

from typing import Any

from ..inference.pictures import used_bits
from ..threads import in_order
from .dataset import Examples

FIRST_TRIED, MOST_TRIED = 100, 2000


def bit_depth_of(examples: Examples[Any]) -> int | None:
    def depths(most: int) -> list[int]:
        files = [file for file in examples.sample(most).files if file.lower().endswith((".png", ".tif", ".tiff"))]
        return list(filter(None, in_order(used_bits, files)))

    first = depths(FIRST_TRIED)
    unsure = first and max(first) < 16 and len(examples) > FIRST_TRIED
    return max(first + (depths(MOST_TRIED) if unsure else []), default=None)
