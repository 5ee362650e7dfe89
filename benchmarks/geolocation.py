"""The partition's speed beside s2cell, and learning on a set in which each class lies around a city of its own."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import s2cell
from common import machine, row, trained

from mobilenets.tasks.geolocation.cells import partition

# The last is on the antimeridian, in Fiji.
CITIES = [(48.86, 2.35), (35.68, 139.69), (-34.6, -58.38), (40.71, -74.01), (-16.8, 180.0)]
POINTS, PEER_POINTS = 5_000_000, 100_000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("coordinates", type=Path, help="a CSV of latitude and longitude, with a header")
parser.add_argument("pictures", type=Path, help="train/ and val/, each with five class folders")
options = parser.parse_args()
print(machine())
random = np.random.default_rng(0)


def scattered(places: np.ndarray, degrees: float) -> np.ndarray:
    lat, lon = random.normal(places, degrees).T
    return np.stack([lat.clip(-90, 90), (lon + 180) % 360 - 180], -1)


places = scattered(random.choice(np.loadtxt(options.coordinates, delimiter=",", skiprows=1), POINTS), 0.01)
began = time.perf_counter()
cells = partition(places)
ours, began = time.perf_counter() - began, time.perf_counter()
for place in places[:PEER_POINTS].tolist():
    s2cell.lat_lon_to_cell_id(*place)
theirs = (time.perf_counter() - began) * POINTS / PEER_POINTS
print(f"{POINTS:,} points in {len(cells.tokens):,} cells: {ours:.1f} s.")
print(f"s2cell's ids alone, scaled from {PEER_POINTS:,} points: {theirs:.0f} s, {theirs / ours:.1f} times as long.")

rows = ["file,lat,lon,split"]
for split in ("train", "val"):
    for city, folder in zip(CITIES, sorted((options.pictures / split).iterdir()), strict=True):
        rows += [
            "{},{},{},{}".format(path.resolve(), *scattered(np.array(city), 0.3), split)
            for path in sorted(folder.iterdir())
        ]
with TemporaryDirectory() as folder:
    Path(folder, "photos.csv").write_text("\n".join(rows))
    metrics = trained("geolocate", "--data", folder, "--minutes", 1)
keys = [key for key in metrics["baseline"] if key != "name"]
row("", *keys)
row("geolocate, 1 minute", *(metrics[key] for key in keys))
row("the best constant guess", *(metrics["baseline"][key] for key in keys))
