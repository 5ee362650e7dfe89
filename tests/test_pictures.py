import io
import struct
import zlib
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from builders import exif, picture
from PIL import Image, ImageOps

from mobilenets.datasets.cache import PictureCache
from mobilenets.inference import fonts
from mobilenets.inference.drawing import Canvas
from mobilenets.inference.pictures import PictureError, network_input, read_header, read_picture
from mobilenets.messages import UserError
from mobilenets.sizes import Size


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_undone(orientation, suffix):
    path = picture(f"turned.{suffix}", exif=exif(orientation))
    expected = ImageOps.exif_transpose(Image.open(path))
    upright, size = read_picture(path)
    assert size == upright.size == read_header(path).size == ((80, 100) if orientation >= 5 else (100, 80))
    assert np.array_equal(upright, expected)


@pytest.mark.parametrize(
    ("image", "name", "expected"),
    [
        (Image.new("L", (8, 8), 70), "grey.png", (70, 70, 70)),
        (Image.new("RGB", (8, 8), (255, 0, 0)).convert("P"), "palette.gif", (255, 0, 0)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "clear.png", (255, 255, 255)),
        (Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "print.jpg", (0, 255, 255)),
        (Image.new("I;16", (8, 8), 0x8000), "deep.png", (128, 128, 128)),
    ],
)
def test_every_colour_mode_becomes_rgb(image, name, expected):
    image.save(name)
    assert np.abs(network_input(name, Size(32, 32))[0].astype(int) - expected).max() <= 2


def test_twelve_bits_of_colour_are_not_black():
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header, row = struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0), struct.pack(">B3H", 0, 4080, 2000, 160)
    parts = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(row)), chunk(b"IEND", b"")
    Path("deep.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))
    assert [read_picture("deep.png", bit_depth=bits)[0].getpixel((0, 0)) for bits in (None, 16)] == [
        (255, 125, 10),
        (15, 7, 0),
    ]


def test_heic_is_read(shared):
    upright, size = read_picture(shared / "geo/exif-gps/iphone7.heic")
    assert upright.mode == "RGB" and upright.size == size and min(size) > 1000


@pytest.mark.parametrize("array", [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), np.zeros((8, 8), np.uint8)])
def test_other_arrays_are_refused(array):
    with pytest.raises(PictureError, match="RGB, uint8, height x width x 3"):
        read_picture(array)


def test_missing_truncated_and_enormous_pictures_are_named(tmp_path):
    whole = picture("cut.jpg", (400, 400))
    whole.write_bytes(whole.read_bytes()[:2000])
    Image.new("1", (20_000, 10_000)).save("huge.png")
    (tmp_path / "text.jpg").write_text("hello")
    for name, cause in (
        ("gone.jpg", "missing"),
        ("cut.jpg", "truncated"),
        ("huge.png", "limit"),
        ("text.jpg", "not a"),
    ):
        with pytest.raises(PictureError, match=f"{name}.*{cause}"):
            read_picture(name)


def test_a_drawing_is_upright_and_carries_no_metadata():
    path = picture("turned.jpg", exif=exif(6), comment="private")
    (canvas := Canvas(path)).box((10, 30, 60, 90), "a\nb 0.90", "a\nb")
    drawn = Image.open(io.BytesIO(canvas.as_jpeg()))
    assert drawn.size == (80, 100) and not drawn.getexif() and "comment" not in drawn.info


def test_the_cache_is_bounded_and_gives_the_same_pixels_held_or_not():
    paths = [picture(f"{number}.jpg", (800, 600)) for number in range(6)]
    roomy, cramped = PictureCache(6, 100, budget=100_000), PictureCache(6, 100, budget=6001)
    for path in 2 * paths:
        assert roomy.get(path).shape == (87, 115, 3)
        assert np.array_equal(roomy.get(path), cramped.get(path))
    assert 0 < sum(map(len, cramped._held.values())) <= 6001


def test_unreadable_pictures_are_skipped_when_met_up_to_a_share(tmp_path, capsys):
    paths = [tmp_path / f"{number}.jpg" for number in range(400)]
    cache = PictureCache(len(paths), 100)
    assert cache.get_many(paths[:20]) == [None] * 20 == cache.get_many(paths[:20])
    assert capsys.readouterr().err.count("Skipped") == 20
    with pytest.raises(UserError, match="21 of 400 pictures cannot be read"):
        cache.get(paths[20])


def test_letters_that_no_font_has_are_spelt_in_latin_and_others_stay(monkeypatch):
    dejavu = str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    monkeypatch.setattr(fonts, "_installed", lambda: [dejavu, None])
    assert fonts.readable("ねこ 0.7", 16)[0] == "neko 0.7" and fonts.readable("пешка 0.7", 16)[0] == "пешка 0.7"


@pytest.mark.parametrize("size", [(640, 480), (1921, 1080), (200, 3000), (70, 50), (1, 1)])
def test_sampling_puts_everything_where_filtering_does(size):
    coarse = np.random.default_rng(0).integers(256, size=(5, 6, 3), dtype=np.uint8)
    smooth = Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)
    sampled, filtered = (network_input(smooth, Size(96, 64), antialias=own)[0].astype(int) for own in (False, True))
    assert sampled.shape == (64, 96, 3) and np.abs(sampled - filtered).mean() < 1
