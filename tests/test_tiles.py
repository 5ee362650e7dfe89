"""Small objects in large pictures: the grid, the merge, and a detector that is trained and shipped with them."""

import re
import shutil

import numpy as np
import pytest
from builders import ROOT, TINY, box_examples, coco, exif, flags, picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mobilenets
from mobilenets.datasets.cache import PictureCache
from mobilenets.inference.overlaps import Boxes, overlaps
from mobilenets.inference.pictures import Region
from mobilenets.inference.tiles import Tiling
from mobilenets.sizes import Size
from mobilenets.tasks.detection.sizing import Scales
from mobilenets.tasks.detection.tile_examples import tile_examples

TILE = Size(320, 320)
sizes = st.tuples(st.integers(1, 6000), st.integers(1, 6000))


@given(sizes, st.integers(1, 30_000_000), st.sampled_from([TILE, Size(320, 192)]))
def test_tiles_cover_the_picture_with_their_overlap(size, pixels, tile):
    (grid,) = Tiling([pixels], 38).grids(size, tile)
    assert (grid.tiles[:, 2:] - grid.tiles[:, :2] == tile).all() and grid.tiles.max(0)[2:].tolist() == list(grid.size)
    starts = [np.unique(grid.tiles[:, axis]) for axis in (0, 1)]
    assert len(grid.tiles) == len(starts[0]) * len(starts[1]) and not grid.tiles[0, :2].any()
    assert all((np.diff(own) == side - 38).all() for own, side in zip(starts, tile, strict=True))
    assert (np.array(grid.size) <= np.add(size, tile)).all()


def seen_in_tiles(grids, shares):
    """What a faultless detector says of each tile, pieces of objects included."""
    for grid in grids:
        for tile in grid.tiles:
            corners = ((shares * (grid.size * 2) - np.tile(tile[:2], 2)) / (TILE * 2)).clip(0, 1)
            corners = corners[(corners[:, 2:] > corners[:, :2]).all(1)]
            yield Boxes(corners, np.ones(len(corners)), np.zeros(len(corners), int))


@given(st.integers(0, 10_000), st.sampled_from([(4000, 3000), (2500, 6000), (1500, 1000)]), st.booleans())
def test_objects_of_any_size_are_each_found_once_and_whole(seed, size, with_large):
    random = np.random.default_rng(seed)
    edges = np.vstack(
        [random.uniform(12, 30, (30, 2)), np.exp(random.uniform(3.5, 6.8, (10 * with_large, 1))) * [1, 1]]
    )
    starts = random.random(edges.shape) * (size - edges)
    boxes = np.hstack([starts, starts + edges])
    boxes = boxes[~np.triu(overlaps(boxes[:, None], boxes) > 0.4, 1).any(1)]
    tiling = Scales.of(box_examples([(size, boxes)] * 2)).tiling(TILE)
    grids = tiling.grids(size, TILE)
    found = tiling.merged(grids, seen_in_tiles(grids, boxes / (size * 2))).corners * (size * 2)
    assert len(found) == len(boxes) and (overlaps(boxes[:, None], found).max(1) > 0.999).all()
    assert (len(grids) > 1) == with_large


def test_training_takes_the_tiles_with_objects_and_as_many_without():
    pictures = box_examples([((1088, 832), [[10, 20, 30, 40], [270, 600, 290, 620]])])
    tiles = tile_examples(pictures, Tiling([10**7], 64), TILE)
    shown = [(crop * [1088, 832, 1088, 832], own.boxes) for crop, own in zip(tiles.crops, tiles.labels, strict=True)]
    placed = [(boxes + np.tile(tile[:2], 2)).round().tolist() for tile, boxes in shown if len(boxes)]
    assert placed == [[[10, 20, 30, 40]], [[270, 600, 290, 620]], [[270, 600, 290, 620]]] and len(tiles) == 6


@pytest.mark.parametrize("budget", [10**8, 50_000, 0])
def test_a_tile_is_the_same_whether_or_not_it_was_held(budget):
    file = picture("a.jpg", (900, 600), exif=exif(6))
    regions = [Region(file, (left, 0.25, left + 0.3, 0.45)) for left in (0, 0.3, 0.7)]
    filled, unfilled = (PictureCache(3, 96, budget) for _ in range(2))
    filled.fill(regions)
    assert all(np.array_equal(filled.get(own), unfilled.get(own)) for own in regions)
    if budget:
        file.unlink()
        assert filled.get(regions[0]).shape == (96, 96, 3)


@pytest.fixture(scope="module")
def specks(tmp_path_factory):
    """Red and blue squares of 14 pixels, which one pass of 96 pixels would see as 2."""
    root, random, size = tmp_path_factory.mktemp("specks"), np.random.default_rng(0), (700, 500)
    for split, count in (("train", 12), ("val", 3)):
        cells = (random.permutation(35)[:8] for _ in range(count))
        boxes = {
            f"{split}{n}.png": [
                (1 + int(cell % 2), [*(100 * np.array(divmod(cell, 5)) + random.integers(0, 80, 2)).tolist(), 14, 14])
                for cell in own
            ]
            for n, own in enumerate(cells)
        }
        coco(root / split, boxes, {1: "red", 2: "blue"}, size)
        for name, own in boxes.items():
            pixels = np.array(Image.open(root / split / name)) // 3
            for label, (left, top, *_) in own:
                pixels[top : top + 14, left : left + 14] = (230, 40, 40) if label == 1 else (60, 90, 240)
            Image.fromarray(pixels).save(root / split / name, compress_level=1)
    return root


@pytest.fixture(scope="module")
def tiled(specks, tmp_path_factory):
    options = TINY | {"width": 0.25, "resolution": 96, "epochs": 12, "out": tmp_path_factory.mktemp("tiled")}
    run = mobilenets.detect(data=specks, tiles=True, **options)
    return run, mobilenets.export(run.model, data=specks)


def test_a_detector_learns_from_tiles_and_its_files_follow_the_rule(tiled, specks):
    run, exported = tiled
    assert run.metrics["AP50"] > 0.9 and run.metrics["pictures"] == 3 and run.metrics["precision"] > 0.9
    for model in (run.model, exported["file"]):
        assert mobilenets.evaluate(model, data=specks)["AP"] == pytest.approx(run.metrics["AP"], abs=0.01)
    assert any("as tiles" in remark for remark in exported["remarks"])
    model, whole = mobilenets.load(exported["file"]), Image.open(specks / "val/val0.png")
    whole.transpose(Image.Transpose.ROTATE_90).save("turned.jpg", exif=exif(6), quality=95)
    assert [len(own.detections) for own in model([whole, "turned.jpg", np.zeros((5, 9, 3), np.uint8)])] == [8, 8, 0]


def test_int8_is_calibrated_on_tiles(tiled, specks):
    (head,) = mobilenets.export(tiled[0].model, out="a.onnx", int8=True, data=specks, tolerance=0.05)["heads"].values()
    assert head["agreement"] > 0.9 and head["exported"] > head["trained"] - 0.05


def test_the_documented_lines_find_the_same_boxes(tiled, specks):
    shutil.copy(tiled[1]["file"], "model.onnx")
    Image.open(specks / "val/val1.png").save("photo.jpg", quality=95)
    exec(
        "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/deployment.md").read_text("utf-8"), re.DOTALL)),
        own := {},
    )
    ours = np.array([found.box for found in mobilenets.load("model.onnx")("photo.jpg").detections])
    fit = overlaps(ours[:, None], np.array([box for box, *_ in own["found"]]))
    assert len(ours) == 8 and (fit.max(1) > 0.99).all() and (fit.max(0) > 0.5).all()


@pytest.mark.parametrize(
    ("more", "note", "size", "has_tiles"),
    [
        ([], "seen as tiles", (320, 320), True),
        (["--no-tiles"], "hard to find", (736, 544), False),
        (["--resolution", 64], "add --tiles", (64, 64), False),
    ],
)
def test_tiny_objects_bring_tiles_by_default_and_else_a_warning(cli, more, note, size, has_tiles):
    for split in ("train", "val"):
        coco(f"data/{split}", {f"{split}.jpg": [(1, [400, 300, 10, 10])]}, size=(1200, 900))
    options = flags(weights="none", backbone="v1-shallow", width=0.05, epochs=1, batch_size=2, out="run")
    status, _, notes = cli("detect", "--data", "data", *options, *more)
    about = mobilenets.load("run/model.pt").description
    assert status == 0 and note in notes and (about.size, bool(about.heads["detect"].tiles)) == (size, has_tiles)
