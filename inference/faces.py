"""Where the face lies in LFW's and aligned CelebA's pictures."""

import re
from pathlib import Path

from .pictures import PictureError, size_of

Shares = tuple[float, float, float, float]
# By a picture's size: the square that a landmark aligner would roughly cut, and how such a file is named.
# Other pictures of 250 by 250 are common, and of 178 by 218 are not.
FRAMINGS = {(250, 250): ((59, 52, 191, 184), r"\D.*_\d{4}"), (178, 218): ((28, 54, 150, 176), ".*")}


def face_box(file: str | Path) -> Shares | None:
    """None for any other picture, which is taken to show just the face already."""
    try:
        width, height = size_of(file)
    except PictureError:
        return None
    if (width, height) not in FRAMINGS:
        return None
    (left, top, right, bottom), name = FRAMINGS[width, height]
    return (left / width, top / height, right / width, bottom / height) if re.fullmatch(name, Path(file).stem) else None
