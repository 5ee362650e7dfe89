"""What `export --int8` costs each model in each format, on its own validation pictures."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from common import machine, row

import mobilenets

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pairs", type=Path, nargs="+", metavar="MODEL DATA")
parser.add_argument("--formats", nargs="+", default=["onnx", "litert", "executorch"])
options = parser.parse_args()
suffixes = {"onnx": "onnx", "litert": "tflite", "executorch": "pte"}
print(machine())
row("model", "format", "metric", "float", "INT8", "agreement", "MB")
for model, data in zip(options.pairs[::2], options.pairs[1::2], strict=True):
    for format in options.formats:
        with TemporaryDirectory() as folder:
            # With this tolerance a loss is shown, and not refused.
            result = mobilenets.export(model, out=f"{folder}/a.{suffixes[format]}", int8=True, data=data, tolerance=1)
        for head in result["heads"].values():
            scores = (head[name] for name in ("metric", "trained", "exported", "agreement"))
            row(model, format, *scores, f"{result['exported']['bytes'] / 1e6:.1f}")
