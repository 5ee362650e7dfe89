"""Points on the Earth. Places are latitude and longitude in degrees, on the last axis."""

import numpy as np

EARTH_KM = 6371.0088


def unit_vectors(places: np.ndarray) -> np.ndarray:
    latitude, longitude = np.radians(places[..., 0]), np.radians(places[..., 1])
    ring = np.cos(latitude)
    return np.stack([np.cos(longitude) * ring, np.sin(longitude) * ring, np.sin(latitude)], -1)


def places_of(vectors: np.ndarray) -> np.ndarray:
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], -1))


def distances_km(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Along great circles; other axes broadcast."""
    chords = np.linalg.norm(unit_vectors(first) - unit_vectors(second), axis=-1)
    return 2 * EARTH_KM * np.arcsin(np.minimum(chords / 2, 1))
