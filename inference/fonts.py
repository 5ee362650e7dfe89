"""A font that can show a label, in any script."""

import functools
import importlib.util
from contextlib import suppress
from pathlib import Path

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
# Those that Linux, macOS and Windows come with. Pillow looks for them in the system's font folders.
SYSTEM_FONTS = (
    *("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "DroidSansFallbackFull.ttf"),
    *("Arial Unicode.ttf", "Hiragino Sans GB.ttc", "AppleSDGothicNeo.ttc"),
    *("segoeui.ttf", "msyh.ttc", "YuGothM.ttc", "malgun.ttf", "Nirmala.ttf", "LeelawUI.ttf"),
)
# Not one of the code points that a text shaper hides.
PROBE_SIZE, UNASSIGNED = 16, "\u0378"


def readable(text: str, size: int) -> tuple[str, Font]:
    """The text and its font. Letters that no font of this machine has are spelt in Latin ones."""
    if text.isascii():
        return text, _font(None, size)
    best = max(_installed(), key=lambda name: sum(_has(name, letter) for letter in text))
    if not all(_has(best, letter) for letter in text):
        from anyascii import anyascii

        text = "".join(letter if _has(best, letter) else anyascii(letter) or "?" for letter in text)
    return text, _font(best, size)


@functools.lru_cache(maxsize=64)
def _font(name: str | None, size: int) -> Font:
    return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)


@functools.cache
def _installed() -> list[str | None]:
    plots = importlib.util.find_spec("matplotlib")
    bundled = [str(Path(plots.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")] if plots and plots.origin else []
    found: list[str | None] = []
    for name in (*SYSTEM_FONTS, *bundled):
        with suppress(OSError):
            found.append(str(ImageFont.truetype(name).path))
    return [*found, None]


@functools.lru_cache(maxsize=10_000)
def _has(name: str | None, letter: str) -> bool:
    """A font draws all that it lacks as the same box."""
    own, lacking = (bytes(_font(name, PROBE_SIZE).getmask(one)) for one in (letter, UNASSIGNED))
    return letter.isascii() or own != lacking
