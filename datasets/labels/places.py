"""Where each photo was taken. Whole spots are held out."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..dataset import DataSet, Division, Examples, Format, LabelKind
from ..formats import exif, place_table, takeout
from ..holding_out import VALIDATION_SHARE
from ..sphere import EARTH_KM, unit_vectors

# Photos this close are of one spot. Val takes whole squares of the first size that divides the photos well.
SPOT_KM, SQUARES_KM = 0.1, (2.0, 0.4)
MOST_HELD_OUT = 20_000


class Places(LabelKind[np.ndarray]):
    title = "geolocation data"
    wanted = "photos with EXIF GPS, Google Takeout, or a CSV with columns called file, lat and lon"
    formats = (
        Format("table", place_table.read, final=True),
        Format("takeout", takeout.read, final=True),
        Format("exif", exif.read, deliberate=False),
    )

    def divide(self, examples: Examples[np.ndarray]) -> Division:
        return split_by_place(examples.labels)

    def summary(self, dataset: DataSet[np.ndarray], split: str) -> dict[str, int]:
        places = dataset.splits[split].labels
        distinct, southern = len(np.unique(places @ [1, 1j])), int((places[:, 0] < 0).sum())
        return {"distinct_places": distinct, "south_of_the_equator": southern}

    def table(
        self, dataset: DataSet[np.ndarray], examples: Examples[np.ndarray]
    ) -> tuple[list[str], Iterable[list[Any]]]:
        return ["lat", "lon"], ([index, *place.tolist()] for index, place in enumerate(examples.labels))


def split_by_place(places: np.ndarray) -> Division:
    """A photo's side follows from the square that it lies in. A training photo at a held-out spot is on neither."""
    from scipy.spatial import KDTree

    points = unit_vectors(places) * EARTH_KM
    share = min(VALIDATION_SHARE, MOST_HELD_OUT / len(points))
    for size in SQUARES_KM:
        lots = _lots(np.floor(points / size).astype(np.int64))
        if even := bool(share / 4 < (lots < share).mean() < 3 * share):
            break
    held_out = lots < share if even else lots <= np.quantile(lots, share, method="lower")
    if held_out.all():
        held_out = lots < lots.max()
    distances, _ = KDTree(np.unique(points[held_out], axis=0)).query(points, distance_upper_bound=SPOT_KM, workers=-1)
    return Division(np.isinf(distances), held_out, "as the photos of whole spots")


def _lots(squares: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each row. Fixed for good: a change would move photos across users' splits."""
    mixed = (squares @ np.array([1, 1 << 21, 1 << 42])).view(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(factor)
    return mixed / 2.0**64


PLACES = Places()
