"""Writes a trained detector as the package's start: in float16, and without its record of the training pictures."""

import argparse
from pathlib import Path

from mobilenets.engine.model_file import model_bytes
from mobilenets.files import write_atomically
from mobilenets.tasks.detection.pretrained import WEIGHTS
from mobilenets.tasks.models import open_model

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", type=Path)
model = open_model(parser.parse_args().model)
model.head("detect").trained_on = None
write_atomically(WEIGHTS, model_bytes(model.half()))
