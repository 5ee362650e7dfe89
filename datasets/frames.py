"""Videos as pictures: frames that differ are written to a folder, and the end of each video is held out."""

import hashlib
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from ..files import cache_folder, short_stem
from ..inference.pictures import PictureError
from ..inference.video import Frame, read_frames
from ..messages import UserError, counted, say

# Of all videos together, but at least the second figure of each.
MOST_FRAMES, MOST_OF_ONE = 600, 20
LEAST_SECONDS_APART = 0.1
# Two frames differ where this many cells of their thumbnails do, by more than noise does.
THUMBNAIL_SIDE, CHANGED_CELLS, NOISE = 64, 6, 16
VALIDATION_SHARE, GAP_SHARE = 0.2, 0.05
FRAME_NAME, STEM_BYTES, SAMPLED_BYTES = re.compile(r"(.*)-frame-\d{7}\.jpg"), 200, 1 << 20


def cached_frames(videos: Sequence[Path], root: Path) -> Path:
    """The folder of their frames, which is made once."""
    digest = hashlib.sha256()
    for video in videos:
        with video.open("rb") as file:
            for start in np.linspace(0, size := video.stat().st_size, 16, endpoint=False, dtype=int):
                file.seek(start)
                digest.update(os.fsencode(f"{video.relative_to(root)} {size}") + file.read(SAMPLED_BYTES))
    folder = (
        cache_folder("frames") / digest.hexdigest()[:16] / short_stem(root if videos[1:] else videos[0], STEM_BYTES)
    )
    if not folder.is_dir():
        write_frames(videos, root, folder)
    return folder


def write_frames(videos: Sequence[Path], root: Path, folder: Path) -> list[Path]:
    """A new folder appears whole or not at all, with the subfolders that lead from `root` to the videos."""
    say(f"Taking frames that differ from {counted(len(videos), 'video')}.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        partial, problems = Path(scratch, "partial"), []
        for video in videos:
            (home := partial / video.parent.relative_to(root)).mkdir(parents=True, exist_ok=True)
            name = short_stem(video, STEM_BYTES) + video.suffix.replace(".", "-")
            try:
                _write(video, home / name, max(MOST_OF_ONE, MOST_FRAMES // len(videos)))
            except PictureError as error:  # the frames before the damage still count
                problems.append(str(error))
        if not (names := sorted(path.relative_to(partial) for path in partial.rglob("*.jpg"))):
            raise UserError(problems[0] if problems else f"{videos[0]} holds no frames.")
        for problem in problems:
            say(f"Skipped from the damage on: {problem}")
        if folder.is_dir():
            shutil.copytree(partial, folder, dirs_exist_ok=True)
        else:
            partial.rename(folder)
    return [folder / name for name in names]


def _write(video: Path, start: Path, most: int) -> None:
    """Whenever twice as many are written as wanted, every other one goes, so a long video needs no more room."""
    written: list[Path] = []
    stride = 1
    for count, frame in enumerate(_differing(video)):
        if count % stride == 0:
            written.append(start.with_name(f"{start.name}-frame-{frame.number:07}.jpg"))
            Image.fromarray(frame.pixels).save(written[-1], quality=92)
        if len(written) == 2 * most:
            written, stride = _thinned(written, range(0, len(written), 2)), 2 * stride
    _thinned(written, np.linspace(0, len(written) - 1, min(most, len(written))).round().astype(int).tolist())


def _thinned(files: list[Path], kept: Sequence[int]) -> list[Path]:
    for index in set(range(len(files))).difference(kept):
        files[index].unlink()
    return [files[index] for index in kept]


def _differing(video: Path) -> Iterator[Frame]:
    last = None
    for frame in read_frames(video, LEAST_SECONDS_APART):
        small = np.asarray(Image.fromarray(frame.pixels).resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX), np.int16)
        if last is None or (np.abs(small - last).max(2) > NOISE).sum() >= CHANGED_CELLS:
            last = small
            yield frame


def by_time(files: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Masks of the training and the validation frames, where all files are frames and some video has several."""
    videos = defaultdict(list)
    for index, file in enumerate(files):
        if not (match := FRAME_NAME.fullmatch(file)):
            return None
        videos[match[1]].append(index)
    train, validation = np.ones(len(files), bool), np.zeros(len(files), bool)
    for frames in (sorted(own, key=files.__getitem__) for own in videos.values() if len(own) > 1):
        held = max(1, round(VALIDATION_SHARE * len(frames)))
        validation[frames[-held:]] = True
        train[frames[-held - round(GAP_SHARE * len(frames)) :]] = False
    return (train, validation) if validation.any() else None
