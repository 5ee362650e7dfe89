"""The share of the default detector's training step that goes to loading and augmenting, by size of photo."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from common import in_new_process, machine
from PIL import Image

SIZES = {"640x480": (640, 480), "12 megapixels": (4000, 3000)}


def write_set(root: Path, photos: list[Path], size: tuple[int, int], count: int) -> None:
    """A YOLO set of `count` training pictures, which are links to a few real photos enlarged to `size`."""
    random = np.random.default_rng(0)
    for split, members, links in (("train", photos[1:], count), ("val", photos[:1], 1)):
        (root / split).mkdir()
        for number in range(links):
            path = root / split / f"{number}.jpg"
            if number < len(members):
                Image.open(members[number]).convert("RGB").resize(size).save(path, quality=92)
            else:
                path.hardlink_to(root / split / f"{number % len(members)}.jpg")
            rows = (f"0 {x:.3f} {y:.3f} 0.1 0.1" for x, y in random.uniform(0.1, 0.9, (8, 2)))
            path.with_suffix(".txt").write_text("\n".join(rows))


def measure(data: Path, steps: int) -> tuple[float, float, float]:
    """Seconds before the first step, and milliseconds of loading and of a whole step, at full augmentation."""
    from mobilenets.cli.process import prepare_process

    prepare_process()
    import mobilenets
    from mobilenets.engine.recipe import Position
    from mobilenets.tasks.detection.targets import DetectionTargets

    make_batch, spans = DetectionTargets.batch, []

    def timed(self, indices, _, random):
        began = time.perf_counter()
        batch = make_batch(self, indices, Position(0.8, 100), random)
        spans.append((began, time.perf_counter()))
        if len(spans) == steps:
            raise KeyboardInterrupt
        return batch

    began = time.perf_counter()
    with mock.patch.object(DetectionTargets, "batch", timed), TemporaryDirectory() as out:
        try:
            mobilenets.detect(data=data, out=out, epochs=1000)
        except KeyboardInterrupt:
            starts, ends = np.array(spans[5:]).T
    return spans[0][0] - began, 1000 * np.mean(ends - starts), 1000 * np.mean(np.diff(starts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with a few JPEG photos")
    parser.add_argument("--counts", type=int, nargs="+", default=[200, 2500], help="the second overflows the raw cache")
    parser.add_argument("--steps", type=int, default=50)
    options = parser.parse_args()
    photos = sorted(options.photos.glob("*.jpg"))[:9]
    print(f"{machine()}.\n\n| pictures | size | before the first step | loading | whole step | share |")
    print("| --- " * 6 + "|")
    for count in options.counts:
        for name, size in SIZES.items():
            with TemporaryDirectory() as root:
                write_set(Path(root), photos, size, count)
                wait, loading, step = in_new_process(measure, Path(root), options.steps)
            print(f"| {count:,} | {name} | {wait:.1f} s | {loading:.1f} ms | {step:.0f} ms | {loading / step:.1%} |")


if __name__ == "__main__":
    main()
