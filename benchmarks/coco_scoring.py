"""`evaluate --results` beside pycocotools, from the files to the 12 numbers: 5,000 pictures, 100 detections each."""

import contextlib
import io
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import machine
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import mobilenets
from mobilenets.tasks.detection.coco_map import NUMBERS

PICTURES, OBJECTS, DETECTIONS, CLASSES = 5000, 7, 100, 80
random, truth, results = np.random.default_rng(0), [], []
for image in range(1, PICTURES + 1):
    boxes, labels = random.uniform(4, 300, (OBJECTS, 4)), random.integers(1, CLASSES + 1, OBJECTS)
    for box, label in zip(boxes.round(2).tolist(), labels.tolist(), strict=True):
        place = {"id": len(truth) + 1, "image_id": image, "category_id": label, "bbox": box}
        truth.append(place | {"area": box[2] * box[3] / 2, "iscrowd": int(random.random() < 0.01)})
    near, care = random.integers(OBJECTS, size=DETECTIONS), random.random(DETECTIONS) ** 3
    found = (boxes[near] * random.normal(1, 0.3 - 0.27 * care[:, None], (DETECTIONS, 4))).clip(1).round(2)
    guessed = np.where(random.random(DETECTIONS) < 0.5, labels[near], random.integers(1, CLASSES + 1, DETECTIONS))
    for box, label, score in zip(found.tolist(), guessed.tolist(), care.round(4).tolist(), strict=True):
        results.append({"image_id": image, "category_id": label, "bbox": box, "score": score})
content = {
    "info": {},
    "images": [{"id": number + 1} for number in range(PICTURES)],
    "categories": [{"id": number + 1, "name": str(number)} for number in range(CLASSES)],
}

with TemporaryDirectory() as folder:
    annotations, detections = Path(folder, "truth.json"), Path(folder, "results.json")
    annotations.write_text(json.dumps(content | {"annotations": truth}))
    detections.write_text(json.dumps(results))
    del truth, results
    began = time.perf_counter()
    scores = mobilenets.evaluate(results=detections, annotations=annotations)
    ours, began = time.perf_counter() - began, time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        reference = COCOeval(known := COCO(annotations), known.loadRes(str(detections)), "bbox")
        reference.evaluate()
        reference.accumulate()
        reference.summarize()
    theirs = time.perf_counter() - began

gap = np.abs([scores[name] for name in NUMBERS] - reference.stats).max()
print(
    f"{machine()}\npycocotools {theirs:.1f} s, ours {ours:.1f} s: {theirs / ours:.1f}x. Largest difference: {gap:.1g}."
)
