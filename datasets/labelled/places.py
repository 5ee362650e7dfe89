"""Reads where photos were taken, from a table or from their EXIF, and holds out whole spots."""

import math

import numpy as np
from PIL import ExifTags

from ...inference.network import in_order
from ...inference.pictures import PictureError, opened
from ...messages import UserError, some_of
from ..notes import NoLabels
from ..sphere import EARTH_KM, unit_vectors
from ..splits import VALIDATION_SHARE, Division
from .records import Found, examples_of
from .source import DataSource
from .tables import Table, number_in

LATITUDES = ("lat", "latitude", "gpslatitude", "gpslat", "decimallatitude", "latdeg")
LONGITUDES = ("lon", "lng", "long", "longitude", "gpslongitude", "gpslon", "gpslng", "decimallongitude", "londeg")
SWAPPED_SHARE, MOST_INVALID_SHARE = 0.01, 0.2
# Photos this close are of one spot. Val takes whole squares of the first size that divides the photos well.
SPOT_KM, SQUARES_KM = 0.1, (2.0, 0.4)
MOST_HELD_OUT = 20_000


def read_places(source: DataSource) -> Found:
    if tables := source.tables(_has_coordinates, "columns called lat and lon"):
        files, splits = source.rows_of(tables)
        places = np.concatenate([_coordinates(table) for table in tables])
    else:
        listed = [(file, source.split_of(parts)) for parts, pictures in source.folders.items() for file in pictures]
        files, splits = np.array(listed, object).reshape(-1, 2).T
        places = np.array(list(in_order(_exif_place, files))).reshape(-1, 2)
    missing = np.isnan(places).any(1) | (places == 0).all(1)
    if missing.all():
        raise NoLabels(
            f"None of the {len(files):,} pictures in {source.path} has a position. "
            "Give photos with EXIF GPS, or a CSV of file, lat and lon."
        )
    source.skip_unlabelled(files[missing], len(files), "no position, or one at exactly 0, 0")
    found = Found("table" if tables else "EXIF GPS", examples_of(files, places), splits).take(~missing)
    return found.take(_valid(found, source))


def _has_coordinates(table: Table) -> bool:
    return None not in (table.column(LATITUDES), table.column(LONGITUDES))


def _coordinates(table: Table) -> np.ndarray:
    columns = (table.cells[:, table.column(names)].tolist() for names in (LATITUDES, LONGITUDES))
    return np.column_stack([np.fromiter(map(number_in, column), np.float64) for column in columns])


def _exif_place(file: str) -> list[float]:
    gps = ExifTags.GPS
    try:
        with opened(file) as image:
            tags = image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        return [
            float(np.dot([float(part) for part in tags[value]], [1, 1 / 60, 1 / 3600]))
            * {"N": 1, "E": 1, "S": -1, "W": -1}[str(tags[side])[:1].upper()]
            for value, side in ((gps.GPSLatitude, gps.GPSLatitudeRef), (gps.GPSLongitude, gps.GPSLongitudeRef))
        ]
    except (PictureError, KeyError, TypeError, ValueError, ZeroDivisionError):
        return [math.nan, math.nan]


def _valid(found: Found, source: DataSource) -> np.ndarray:
    places = found.examples.labels
    latitudes, longitudes = np.abs(places).T
    valid = (latitudes <= 90) & (longitudes <= 180)
    swapped = ~valid & (latitudes <= 180) & (longitudes <= 90)

    def rows(chosen: np.ndarray) -> list[str]:
        pairs = zip(found.examples.files[chosen], places[chosen], strict=True)
        return [
            source.short(file) + (" at {:g}, {:g}".format(*place) if np.isfinite(place).all() else "")
            for file, place in pairs
        ]

    if swapped.mean() > SWAPPED_SHARE and (longitudes[np.isfinite(longitudes)] <= 90).all():
        raise UserError(
            f"Latitude and longitude look swapped in {source.path}: no longitude is beyond 90 degrees, and these "
            f"latitudes are: {some_of(rows(swapped), 3)}. Swap the columns' names, or mend those rows."
        )
    if (~valid).mean() > MOST_INVALID_SHARE:
        raise UserError(
            f"{(~valid).sum():,} of {len(valid):,} positions in {source.path} are out of range or are no numbers: "
            f"{some_of(rows(~valid), 3)}. Write decimal degrees, from -90 to 90 and from -180 to 180."
        )
    source.notes.add_each("Latitude and longitude that look swapped, skipped", rows(swapped))
    source.notes.add_each("Positions that are out of range or no numbers, skipped", rows(~valid & ~swapped))
    return valid


def split_by_place(places: np.ndarray) -> Division:
    """A photo's side follows from the square that it lies in. A training photo at a held-out spot is on neither."""
    from scipy.spatial import KDTree

    points = unit_vectors(places) * EARTH_KM
    share = min(VALIDATION_SHARE, MOST_HELD_OUT / len(points))
    for size in SQUARES_KM:
        lots = _lots(np.floor(points / size).astype(np.int64))
        if stable := bool(share / 4 < (lots < share).mean() < 3 * share):
            break
    held_out = lots < share if stable else lots <= np.quantile(lots, share, method="lower")
    if held_out.all():
        held_out = lots < lots.max()
    distances, _ = KDTree(np.unique(points[held_out], axis=0)).query(points, distance_upper_bound=SPOT_KM, workers=-1)
    return Division(np.isinf(distances), held_out, stable and size == SQUARES_KM[0])


def _lots(squares: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each row. Fixed for good: a change would move photos across users' splits."""
    mixed = (squares @ np.array([1, 1 << 21, 1 << 42])).view(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(factor)
    return mixed / 2.0**64
