"""The demo set: coloured shapes on mottled backgrounds, written as a COCO data set."""

import json
import math
from pathlib import Path

import numpy as np
from PIL import Image

from .shapes import SHAPES, draw_shape, mottled

SIDE = 256
SIZES = {"train": 600, "val": 100, "test": 100}


def write_demo_set(root: Path, sizes: dict[str, int] = SIZES) -> None:
    categories = [{"id": number, "name": name} for number, name in enumerate(SHAPES, start=1)]
    for seed, (split, count) in enumerate(sizes.items()):
        random = np.random.default_rng(seed)
        (root / split).mkdir(parents=True, exist_ok=True)
        images: list[dict[str, object]] = []
        annotations: list[dict[str, object]] = []
        for number in range(1, count + 1):
            picture, objects = _scene(random)
            images.append({"id": number, "file_name": f"{split}{number:04}.jpg", "width": SIDE, "height": SIDE})
            picture.save(root / split / str(images[-1]["file_name"]), quality=90)
            for category, box in objects:
                entry = {"image_id": number, "category_id": category, "bbox": box, "area": box[2] * box[3]}
                annotations.append(entry | {"id": len(annotations) + 1, "iscrowd": 0})
        content = {"images": images, "annotations": annotations, "categories": categories}
        (root / split / "_annotations.coco.json").write_text(json.dumps(content))


def _scene(random: np.random.Generator) -> tuple[Image.Image, list[tuple[int, list[float]]]]:
    """A picture, and each shape's category with its x, y, width and height."""
    picture = mottled(random, SIDE)
    objects = []
    placed: list[tuple[np.ndarray, float]] = []
    for _ in range(random.integers(2, 8)):
        radius = random.uniform(0.1, 0.24) * SIDE
        centre = random.uniform(radius, SIDE - radius, 2)
        if any(math.dist(centre, other) < 0.9 * (radius + reach) for other, reach in placed):
            continue
        placed.append((centre, radius))
        shape = int(random.integers(len(SHAPES)))
        points, _ = draw_shape(picture, list(SHAPES)[shape], centre, radius, random)
        objects.append((shape + 1, [*points.min(0).tolist(), *(np.ptp(points, axis=0) + 1).tolist()]))
    return picture, objects
