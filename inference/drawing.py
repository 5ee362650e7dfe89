"""Draws detections on a picture."""

import colorsys
import io
import zlib
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from .pictures import Source, read_picture
from .results import Detection


def draw_detections(source: Source, detections: Sequence[Detection], longest_side: int | None = None) -> bytes:
    """The upright picture with its boxes, as a JPEG without metadata."""
    picture, (width, height) = read_picture(source, at_least=longest_side)
    scale = min(1, longest_side / max(width, height)) if longest_side else 1
    canvas = picture.resize((max(1, round(width * scale)), max(1, round(height * scale))), Image.Resampling.BILINEAR)
    canvas.info.clear()
    pen = ImageDraw.Draw(canvas)
    line = max(2, max(canvas.size) // 400)
    font = ImageFont.load_default(5 * line + 1)
    for detection in reversed(detections):
        left, top, right, bottom = (side * scale for side in detection.box)
        colour = _colour(detection.label)
        pen.rectangle((left, top, right, bottom), outline=colour, width=line)
        text = " ".join(detection.label.split()) + ("" if detection.score is None else f" {detection.score:.2f}")
        text_width, text_height = pen.textlength(text, font) + 2 * line, 6 * line + 2
        x, y = max(0, min(left, canvas.width - text_width)), max(0, top - text_height)
        pen.rectangle((x, y, x + text_width, y + text_height), fill=colour)
        pen.text((x + line, y), text, fill="black", font=font)
    jpeg = io.BytesIO()
    canvas.save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()


def _colour(label: str) -> tuple[int, ...]:
    """A light colour that a class keeps in every picture."""
    hue = zlib.crc32(label.encode()) % 360 / 360
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))
