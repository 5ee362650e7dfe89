"""Draws the shapes of the demo sets."""

import math

import numpy as np
from PIL import Image, ImageDraw

# A shape is its points' distances from the centre, at even angles.
SHAPES = {"circle": [1.0] * 48, "square": [1.0] * 4, "triangle": [1.0] * 3, "star": [1.0, 0.45] * 5}


def mottled(random: np.random.Generator, side: int) -> Image.Image:
    return Image.fromarray(random.integers(20, 110, (6, 6, 3), np.uint8)).resize((side, side), Image.Resampling.BICUBIC)


def draw_shape(
    picture: Image.Image,
    shape: str,
    centre: np.ndarray,
    radius: float,
    random: np.random.Generator,
    colour: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Draws it at a random angle, by default in a random bright colour. Returns its points and the colour."""
    distances = radius * np.array(SHAPES[shape])
    angles = random.uniform(0, math.tau) + np.linspace(0, math.tau, len(distances), endpoint=False)
    points = (centre + distances[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)).round()
    if colour is None:
        colour = random.permutation([random.integers(190, 256), *random.integers(60, 256, 2)])
    ImageDraw.Draw(picture).polygon(points.ravel().tolist(), fill=tuple(colour.tolist()))
    return points, colour
