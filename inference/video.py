"""Reads a video's frames upright, and writes drawn frames."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..files import replacing
from ..messages import needs
from .pictures import MAX_PIXELS, PictureError

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"}
# FFmpeg also reads playlists, which can name other files and addresses.
READING = {"format_whitelist": "mov,mp4,avi,matroska,webm", "protocol_whitelist": "file"}
TICKS_A_SECOND, MOST_STRETCH = 60_000, 4


class Frame(NamedTuple):
    number: int
    seconds: float
    pixels: np.ndarray


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_frames(path: Path, seconds_apart: float = 0) -> Iterator[Frame]:
    with needs("video"):
        import av

    try:
        with path.open("rb") as file, av.open(file, "r", container_options=READING) as container:
            if not container.streams.video:
                raise PictureError(f"{path} holds no video.")
            stream = container.streams.video[0]
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            stream.codec_context.thread_type = "AUTO"
            last = -math.inf
            for number, frame in enumerate(container.decode(stream)):
                seconds = number / float(stream.guessed_rate or 25) if frame.time is None else frame.time
                if abs(seconds - last) >= seconds_apart:
                    last = seconds
                    yield Frame(number, round(seconds, 4), _as_shown(frame, stream.sample_aspect_ratio))
    except FileNotFoundError:
        raise PictureError(f"{path} is missing.") from None
    except (av.FFmpegError, OSError) as error:
        raise PictureError(f"{path} cannot be read as a video: {error.strerror}.") from error


def _as_shown(frame: Any, pixel_shape: Fraction | None) -> np.ndarray:
    """With square pixels, and turned or mirrored as its display matrix says."""
    width = round(frame.width * min(max(pixel_shape or 1, 1 / MOST_STRETCH), MOST_STRETCH))
    pixels = frame.to_ndarray(format="rgb24", width=width)
    matrix = frame.side_data.get("DISPLAYMATRIX")
    # A stored pixel (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[Image.Image, float], None]]:
    """Gives a function of a frame and its time. The file is H.264 in MP4, without sound or metadata."""
    with needs("video"):
        import av

    with replacing(path) as file, av.open(file, "w", format="mp4") as container:
        stream: Any = container.add_stream("h264", options={"preset": "veryfast"})
        stream.time_base = stream.codec_context.time_base = tick = Fraction(1, TICKS_A_SECOND)
        last = -1

        def write(picture: Image.Image, seconds: float) -> None:
            nonlocal last
            if last < 0:  # the codec needs even sides
                stream.codec_context.width, stream.codec_context.height = (side + side % 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture)
            frame.pts = last = max(last + 1, round(seconds * TICKS_A_SECOND))
            frame.time_base = tick
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
