"""Draws predictions on a picture."""

import colorsys
import io
import zlib
from collections.abc import Sequence

from PIL import Image, ImageDraw

from .fonts import readable
from .pictures import Source, read_picture
from .results import Prediction


class Canvas:
    """The upright picture, without metadata."""

    def __init__(self, source: Source, longest_side: int | None = None) -> None:
        picture, size = read_picture(source, at_least=longest_side)
        self._scale = min(1, longest_side / max(size)) if longest_side else 1
        self.picture = picture.resize([max(1, round(side * self._scale)) for side in size], Image.Resampling.BILINEAR)
        self.picture.info.clear()
        self._pen, self._line = ImageDraw.Draw(self.picture), max(2, max(self.picture.size) // 400)
        self._text_height, self._captions = 6 * self._line + 2, 0

    def box(self, corners: Sequence[float], text: str, label: str) -> None:
        """In a light colour that `label` keeps in every picture."""
        hue = zlib.crc32(label.encode()) % 360 / 360
        colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))
        left, top, right, bottom = (side * self._scale for side in corners)
        self._pen.rectangle((left, top, right, bottom), outline=colour, width=self._line)
        self._write(text, left, top - self._text_height, colour)

    def caption(self, text: str) -> None:
        self._write(text, 0, self._captions * self._text_height, (255, 255, 255))
        self._captions += 1

    def _write(self, text: str, left: float, top: float, colour: tuple[int, ...]) -> None:
        text, font = readable(" ".join(text.split())[:200], 5 * self._line + 1)
        width = self._pen.textlength(text, font) + 2 * self._line
        x, y = max(0, min(left, self.picture.width - width)), max(0, top)
        self._pen.rectangle((x, y, x + width, y + self._text_height), fill=colour)
        self._pen.text((x + self._line, y), text, fill="black", font=font)

    def with_prediction(self, prediction: Prediction) -> "Canvas":
        for name, part in prediction.heads.items():
            prediction.kinds[name].draw(self, part)
        return self

    def as_jpeg(self) -> bytes:
        jpeg = io.BytesIO()
        self.picture.save(jpeg, "JPEG", quality=88)
        return jpeg.getvalue()
