"""The gain of --pretrain-on. A few training pictures keep their labels; of the rest, a share gets a wrong one."""

import argparse
import random
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from common import machine, row, trained

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="train/ and val/, each with a folder a class")
parser.add_argument("--trusted", type=int, default=10, help="pictures of each class")
parser.add_argument("--wrong", type=float, default=0.4)
parser.add_argument("--minutes", type=float, default=0.5)
options = parser.parse_args()
print(machine())

with TemporaryDirectory() as folder:
    root, lots = Path(folder), random.Random(0)
    classes = sorted(path.name for path in (options.data / "train").iterdir() if path.is_dir())
    for name in classes:
        for number, picture in enumerate(sorted((options.data / "train" / name).iterdir())):
            trusted = number < options.trusted
            wrong = not trusted and lots.random() < options.wrong
            label = lots.choice([other for other in classes if other != name]) if wrong else name
            for place in ("clean/train" if trusted else "noisy", "pooled/train"):
                (root / place / label).mkdir(parents=True, exist_ok=True)
                shutil.copy(picture, root / place / label / f"{name}-{picture.name}")
    for place in ("clean", "pooled"):
        shutil.copytree(options.data / "val", root / place / "val")
    row("trained on", "val top-1")
    for name, arguments in {
        "the trusted pictures": ["--data", root / "clean"],
        "all pictures as one set": ["--data", root / "pooled"],
        "--pretrain-on, then the trusted ones": ["--data", root / "clean", "--pretrain-on", root / "noisy"],
    }.items():
        row(name, trained("classify", *arguments, "--minutes", options.minutes)["top1"])
