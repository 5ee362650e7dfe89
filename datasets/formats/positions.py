"""The checks that positions pass, whichever format gave them."""

import numpy as np

from ...messages import UserError, some_of
from ..dataset import Reading
from ..index import Folder
from ..notes import NoLabels
from .unlabelled import without_unlabelled

SWAPPED_SHARE, MOST_INVALID_SHARE = 0.01, 0.2


def with_sound_positions(reading: Reading, folder: Folder) -> Reading:
    missing = np.isnan(reading.examples.labels).any(1) | (reading.examples.labels == 0).all(1)
    if missing.all():
        raise NoLabels(
            f"None of the {len(missing):,} pictures in {folder.given} has a position. "
            "Give photos with EXIF GPS, Google Takeout, or a CSV of file, lat and lon."
        )
    reading = without_unlabelled(reading, missing, "no position, or one at exactly 0, 0", folder)
    latitudes, longitudes = np.abs(reading.examples.labels).T
    valid = (latitudes <= 90) & (longitudes <= 180)
    swapped = ~valid & (latitudes <= 180) & (longitudes <= 90)

    def rows(chosen: np.ndarray) -> list[str]:
        return [
            folder.short(file) + (" at {:g}, {:g}".format(*place) if np.isfinite(place).all() else "")
            for file, place in reading.examples.take(chosen)
        ]

    if swapped.mean() > SWAPPED_SHARE and (longitudes[np.isfinite(longitudes)] <= 90).all():
        raise UserError(
            f"Latitude and longitude look swapped in {folder.given}: no longitude is beyond 90 degrees, and these "
            f"latitudes are: {some_of(rows(swapped), 3)}. Swap the columns' names, or mend those rows."
        )
    if (~valid).mean() > MOST_INVALID_SHARE:
        raise UserError(
            f"{(~valid).sum():,} of {len(valid):,} positions in {folder.given} are out of range or are no numbers: "
            f"{some_of(rows(~valid), 3)}. Write decimal degrees, from -90 to 90 and from -180 to 180."
        )
    reading.notes.add_each("Latitude and longitude that look swapped, skipped", rows(swapped))
    reading.notes.add_each("Positions that are out of range or no numbers, skipped", rows(~valid & ~swapped))
    reading.companions += reading.examples.files[~valid].tolist()
    return reading if valid.all() else reading.take(valid)
