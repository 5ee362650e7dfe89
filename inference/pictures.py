"""The one path from a file, a PIL image or an array to upright RGB pixels."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from ..messages import UserError
from ..sizes import Size

pi_heif.register_heif_opener()


@dataclass(frozen=True)
class Region:
    """A box in a picture, which stands for a picture of its own."""

    picture: str | Path | Image.Image
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the upright picture's sides."""

    def __str__(self) -> str:
        return str(self.picture)

    def whole_side(self, at_least: int | Size) -> int:
        """How long the picture's sides must be for the region's to be that long."""
        left, top, right, bottom = self.box
        return math.ceil(round(max(Size.of(at_least)) / max(min(right - left, bottom - top), 0.01), 6))


Source = str | Path | Image.Image | np.ndarray | Region

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff", ".gif"}
# Pillow opens more, but some of its other readers start outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF", "GIF")
MAX_PIXELS = 120_000_000
# The "crop" rule keeps this share of the shorter side, as ImageNet classifiers are scored.
CROP_SHARE = 0.875
# From this many times the input's pixels, taking samples is quicker than filtering, and close to it.
QUICK_FROM_AREA = 2
OTHER_BYTE = {
    "RGB;16B": "RGB;16L",
    "RGB;16L": "RGB;16B",
    "RGB;16N": f"RGB;16{'B' if sys.byteorder == 'little' else 'L'}",
}
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class PictureError(UserError):
    """A picture that is missing, damaged or too large."""


class Header(NamedTuple):
    size: tuple[int, int]
    """Width and height when upright."""
    orientation: int
    """The EXIF tag; from 5 on, the stored picture lies on its side."""


def is_picture(path: str | Path) -> bool:
    name = os.fspath(path)
    return name[name.rfind(".") :].lower() in SUFFIXES


def read_header(path: str | Path) -> Header:
    with opened(path) as image:
        return _header(image)


def size_of(source: Source) -> tuple[int, int]:
    """Width and height when upright, without decoding."""
    if isinstance(source, Region):
        left, top, right, bottom = _pixel_box(source, size_of(source.picture))
        return right - left, bottom - top
    if isinstance(source, np.ndarray):
        return source.shape[1], source.shape[0]
    return (_header(source) if isinstance(source, Image.Image) else read_header(source)).size


def read_picture(
    source: Source, at_least: int | Size | None = None, bit_depth: int | None = None
) -> tuple[Image.Image, tuple[int, int]]:
    """Upright RGB pixels and the upright original's size.

    With `at_least`, a large JPEG is decoded at a reduced scale that keeps its sides that long. `bit_depth` says how
    many bits of a 16-bit picture are in use. Without it, that is as many as its brightest pixel needs.
    """
    if isinstance(source, Region):
        return cut_out(source, *read_picture(source.picture, at_least and source.whole_side(at_least), bit_depth))
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim != 3 or source.shape[2] != 3 or not source.size:
            raise PictureError(f"An array must be RGB, uint8, height x width x 3, not {source.dtype} {source.shape}.")
        source = Image.fromarray(source)
    if isinstance(source, Image.Image):
        header = _header(source)
        return _upright(_rgb(source, bit_depth), header), header.size
    if not isinstance(source, str | os.PathLike):
        raise PictureError(f"A picture is a path, a PIL image or an array, not a {type(source).__name__}.")
    with opened(source) as image:
        header = _header(image)
        if at_least:
            width, height = Size.of(at_least)
            image.draft("RGB", (height, width) if header.orientation >= 5 else (width, height))
        deep = _deep_pixels(image, source)
        image.load()
        rgb = _rgb(image if deep is None else _in_8_bits(deep, bit_depth), bit_depth)
        # The TIFF reader turns the pixels itself while it loads them.
        return rgb if image.format == "TIFF" else _upright(rgb, header), header.size


def cut_out(region: Region, whole: Image.Image, first_size: tuple[int, int]) -> tuple[Image.Image, tuple[int, int]]:
    """What `read_picture` gives for a picture -> what it gives for a region of it."""
    left, top, right, bottom = _pixel_box(region, first_size)
    return whole.crop(_pixel_box(region, whole.size)), (right - left, bottom - top)


def network_input(
    source: Source, size: Size, resize: str = "stretch", bit_depth: int | None = None, antialias: bool = True
) -> tuple[np.ndarray, tuple[int, int]]:
    """Pixels (height, width, 3) of the whole picture stretched, or of its middle, and its first size."""
    if resize == "stretch":
        image, first_size = read_picture(source, size, bit_depth)
        if antialias or image.width * image.height < QUICK_FROM_AREA * size.area:
            return np.asarray(image.resize(size, Image.Resampling.BILINEAR)), first_size
        # The mean of four pixels, however many the picture has.
        samples = image.resize((2 * size.width, 2 * size.height), Image.Resampling.NEAREST)
        return np.asarray(samples.reduce(2)), first_size
    image, first_size = read_picture(source, math.ceil(max(size) / CROP_SHARE), bit_depth)
    width, height = CROP_SHARE * min(image.width / size.width, image.height / size.height) * np.array(size)
    left, top = (image.width - width) / 2, (image.height - height) / 2
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC, (left, top, left + width, top + height))), first_size


def used_bits(path: str) -> int | None:
    """How many bits a 16-bit picture's brightest pixel needs. None for any other picture."""
    with suppress(PictureError), opened(path) as image:
        deep = _deep_pixels(image, path)
        return None if deep is None else _bits_of(deep)
    return None


def _pixel_box(region: Region, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """At least one pixel, inside the picture."""
    left, top, right, bottom = (round(share * side) for share, side in zip(region.box, size * 2, strict=True))
    left, top = min(max(left, 0), size[0] - 1), min(max(top, 0), size[1] - 1)
    return left, top, min(max(right, left + 1), size[0]), min(max(bottom, top + 1), size[1])


@contextmanager
def opened(path: str | Path) -> Iterator[ImageFile.ImageFile]:
    too_large = f"{path} is larger than the limit of {MAX_PIXELS // 10**6} megapixels."
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise PictureError(too_large)
            yield image
    except Image.DecompressionBombError:
        raise PictureError(too_large) from None
    except FileNotFoundError:
        raise PictureError(f"{path} is missing.") from None
    except UnidentifiedImageError:
        raise PictureError(f"{path} is not a picture in a known format.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise PictureError(f"{path} cannot be read: {error}") from error


def _header(image: Image.Image) -> Header:
    # Asking a PNG for EXIF that its header does not hold would decode the whole picture.
    has_exif = image.format != "PNG" or "exif" in image.info
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
    if orientation not in TURNS:
        return Header(image.size, 1)
    sideways = orientation >= 5 and image.format != "TIFF"
    return Header((image.height, image.width) if sideways else image.size, orientation)


def _upright(image: Image.Image, header: Header) -> Image.Image:
    return image.transpose(TURNS[header.orientation]) if header.orientation in TURNS else image


def _deep_pixels(image: ImageFile.ImageFile, path: str | Path) -> np.ndarray | None:
    """Those of a file with 16 bits a channel, which must not be loaded yet."""
    if image.mode.startswith("I"):
        return np.asarray(image)
    tiles: list[Any] = image.tile if image.format in ("PNG", "TIFF") else []
    layouts = [tile.args if isinstance(tile.args, str) else tile.args[0] for tile in tiles]
    if not layouts or layouts[0] not in OTHER_BYTE:
        return None
    # Pillow keeps only each colour's high byte. Told the opposite byte order, it keeps the low one.
    with opened(path) as again:
        other = OTHER_BYTE[layouts[0]]
        again.tile = [
            tile._replace(args=other if isinstance(tile.args, str) else (other, *tile.args[1:])) for tile in tiles
        ]
        return np.asarray(image).astype(np.uint16) << 8 | np.asarray(again)


def _bits_of(deep: np.ndarray) -> int:
    return min(16, max(8, int(deep.max()).bit_length()))


def _in_8_bits(deep: np.ndarray, bit_depth: int | None) -> Image.Image:
    return Image.fromarray((deep.clip(0) >> ((bit_depth or _bits_of(deep)) - 8)).clip(max=255).astype(np.uint8))


def _rgb(image: Image.Image, bit_depth: int | None) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255
        image = _in_8_bits(np.asarray(image), bit_depth)
    if image.mode == "F":
        raise PictureError(f"{getattr(image, 'filename', 'The picture')} has floating-point pixels. Save it in 8 bits.")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
