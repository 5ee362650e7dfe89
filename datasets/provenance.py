"""The mark that label files carry when a model made them."""

from collections.abc import Sequence
from pathlib import Path

MARK = "Model-labelled by"
CAVEAT = (
    "The labels are marked as model-labelled. Unless people have corrected them, scores show agreement, not accuracy."
)
MOST_FILES, FIRST_BYTES = 10, 1 << 16


def made_by(model: object) -> str:
    return f"{MARK} {Path(str(model)).name}"


def is_marked(label_files: Sequence[Path]) -> bool:
    for path in label_files[:MOST_FILES]:
        with path.open("rb") as file:
            if MARK.encode() in file.read(FIRST_BYTES):
                return True
    return False
