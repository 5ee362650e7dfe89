"""The positions that cameras write into their photos."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import ExifTags

from ...inference.pictures import PictureError, opened
from ...threads import in_order
from ..dataset import Reading, examples_of
from ..index import Folder
from ..notes import Notes
from .positions import with_sound_positions


def read(folder: Folder) -> Iterator[Reading]:
    if not folder.file and folder.pictures:
        examples = examples_of(folder.pictures, np.array(list(in_order(exif_place, folder.pictures))))
        reading = Reading("EXIF GPS", [], examples, folder.splits_of(folder.pictures), Notes(folder.root))
        yield with_sound_positions(reading, folder)


def exif_place(file: str) -> tuple[float, ...]:
    gps = ExifTags.GPS
    try:
        with opened(file) as image:
            tags = image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        return tuple(
            float(np.dot([float(part) for part in tags[value]], [1, 1 / 60, 1 / 3600]))
            * {"N": 1, "E": 1, "S": -1, "W": -1}[str(tags[side])[:1].upper()]
            for value, side in ((gps.GPSLatitude, gps.GPSLatitudeRef), (gps.GPSLongitude, gps.GPSLongitudeRef))
        )
    except (PictureError, KeyError, TypeError, ValueError, ZeroDivisionError):
        return math.nan, math.nan
