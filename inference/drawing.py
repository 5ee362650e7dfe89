"""Draws predictions on a picture."""

import colorsys
import io
import zlib
from collections.abc import Sequence

from PIL import Image, ImageDraw

from .fonts import readable
from .pictures import Source, read_picture
from .results import Detection, Prediction
from .summaries import nested_label, summaries


def draw(
    source: Source, detections: Sequence[Detection] = (), captions: Sequence[str] = (), longest_side: int | None = None
) -> Image.Image:
    """The upright picture with its boxes and captions, without metadata."""
    picture, (width, height) = read_picture(source, at_least=longest_side)
    scale = min(1, longest_side / max(width, height)) if longest_side else 1
    canvas = picture.resize((max(1, round(width * scale)), max(1, round(height * scale))), Image.Resampling.BILINEAR)
    canvas.info.clear()
    pen = ImageDraw.Draw(canvas)
    line = max(2, max(canvas.size) // 400)
    text_height = 6 * line + 2

    def write(text: str, left: float, top: float, colour: tuple[int, ...]) -> None:
        text, font = readable(" ".join(text.split())[:200], 5 * line + 1)
        text_width = pen.textlength(text, font) + 2 * line
        x, y = max(0, min(left, canvas.width - text_width)), max(0, top)
        pen.rectangle((x, y, x + text_width, y + text_height), fill=colour)
        pen.text((x + line, y), text, fill="black", font=font)

    for detection in reversed(detections):
        left, top, right, bottom = (side * scale for side in detection.box)
        colour = _colour(detection.label)
        pen.rectangle((left, top, right, bottom), outline=colour, width=line)
        score = "" if detection.score is None else f" {detection.score:.2f}"
        write(nested_label(detection) + score, left, top - text_height, colour)
    for row, caption in enumerate(captions):
        write(caption, 0, row * text_height, (255, 255, 255))
    return canvas


def draw_prediction(source: Source, prediction: Prediction, longest_side: int | None = None) -> Image.Image:
    captions = [text for name, text in summaries(prediction, 1).items() if prediction.tasks[name] != "detect"]
    return draw(source, prediction.detections, captions, longest_side)


def as_jpeg(picture: Image.Image) -> bytes:
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()


def _colour(label: str) -> tuple[int, ...]:
    """A light colour that a class keeps in every picture."""
    hue = zlib.crc32(label.encode()) % 360 / 360
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))
