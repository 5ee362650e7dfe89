"""A teacher's first pass and its pass with new names, beside transformers' pipeline."""

import argparse
import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import in_new_process, machine, row

from mobilenets.options import SHORT_NAMES

PIPELINES = {"siglip": "zero-shot-image-classification", "owl": "zero-shot-object-detection"}
NAMES = {"siglip": ["daisy", "dandelion", "rose", "sunflower", "tulip"], "owl": ["flower"]}


def rate(run, files: list[str]) -> float:
    """Pictures a second, after one to warm up."""
    run(files[:1])
    began = time.perf_counter()
    run(files[1:])
    return (len(files) - 1) / (time.perf_counter() - began)


def ours(teacher: str, files: list[str]) -> tuple[float, float]:
    import huggingface_hub.constants  # noqa: F401 - it settles on its own cache before ours is moved

    import mobilenets

    mobilenets.prepare_process()
    with TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        first = rate(mobilenets.load(teacher, classes=NAMES[teacher]), files)
        return first, rate(mobilenets.load(teacher, classes=["bee", "leaf"]), files)


def theirs(teacher: str, files: list[str], dtype: str) -> float:
    import transformers

    transformers.logging.set_verbosity_error()
    pipeline = transformers.pipeline(PIPELINES[teacher], SHORT_NAMES[teacher], device="cpu", dtype=dtype)
    if teacher == "siglip":
        return rate(lambda own: pipeline(own, candidate_labels=NAMES[teacher]), files)
    return rate(lambda own: pipeline([{"image": file, "candidate_labels": NAMES[teacher]} for file in own]), files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--pictures", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    files = [str(file) for file in sorted(options.photos.rglob("*.jpg"))[: 1 + options.pictures]]
    print(machine())
    row("pictures a second", "pipeline", "in bfloat16", "ours", "ratio", "to bfloat16", "ours, new names")
    for teacher in PIPELINES:
        rounds = [
            [in_new_process(theirs, teacher, files, dtype) for dtype in ("float32", "bfloat16")]
            + list(in_new_process(ours, teacher, files))
            for _ in range(options.rounds)
        ]
        stock, tuned, first, again = map(statistics.median, zip(*rounds, strict=True))
        row(teacher, stock, tuned, first, first / stock, first / tuned, again)
