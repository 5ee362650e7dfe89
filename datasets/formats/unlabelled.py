"""What becomes of pictures that a set lists without a label."""

import numpy as np

from ...messages import some_of
from ..dataset import Reading
from ..index import Folder


def without_unlabelled(reading: Reading, bare: np.ndarray, lack: str, folder: Folder) -> Reading:
    """Less the pictures of the mask. Where they are most, the user is asked first."""
    files, is_test = reading.examples.files, reading.splits == "test" if bare.any() else bare
    # Test splits are often handed out without their labels.
    reading.notes.add_each(f"Test pictures with {lack}, skipped", files[bare & is_test])
    reading.notes.add_each(f"Pictures with {lack}, skipped", missing := files[bare & ~is_test])
    if folder.options.unlabelled == "auto" and 2 * len(missing) > (total := len(files) - (bare & is_test).sum()):
        reading.objection = (
            f"{len(missing):,} of {total:,} pictures have {lack} ({some_of(map(folder.short, missing[:3]))}). "
            "To go on without them, add --unlabelled skip."
        )
    return reading.take(~bare) if bare.any() else reading
