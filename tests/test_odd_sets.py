"""Each set of odd_sets.py gives its right value, or a stop that names the cause and the remedy."""

import re
import shutil
import unicodedata
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import odd_sets
import pytest
from builders import TINY, everything, labels_of, names, read, read_boxes, remarks
from PIL import Image

import mobilenets
from mobilenets import UserError
from mobilenets.inference.fonts import _installed, readable
from mobilenets.inference.video import read_frames

# Those whose boxes are given, with the sizes of the splits that they name.
BOX_SETS = {
    **{case: {"train": 9, "val": 3} for case in ("csv_tensorflow", "csv_no_header", "csv_model_maker", "test_is_val")},
    **dict.fromkeys(("csv_kaggle_bbox", "csv_open_images", "labelme_json", "cvat_xml", "kitti", "voc_with_previews")),
    **dict.fromkeys(("label_studio_portrait", "cvat_brush_masks", "coco_polygons_only", "coco_with_tags_file")),
    **dict.fromkeys(("names_for_each_folder", "yolo_track_ids", "accents_from_a_mac", "non_latin_names")),
    "webcam_boxes": None,
    "darknet_lists": {"train": 8, "val": 4},
    "split_word_in_a_name": {"train": 12, "val": 3},
}
STOPS = {
    "gbk_names": ("boxes", r"classes.txt is not UTF-8 text. Save it again as UTF-8"),
    "label_studio_unfinished": ("boxes", r"15 of 20 pictures have no labels.*--unlabelled skip"),
    "old_annotations_beside": ("boxes", r"(?s)--data \S+annotations.json.*--data \S+annotations_old.json"),
    "zip_download": ("boxes", r"--data \S+shapes.v1.coco.zip"),
    "stray_table": ("classes", r"(?s)--data \S+credits.csv.*a, b, c.*--data-format folders.*disc, tile"),
    "odd_split_value": ("classes", r"'tarin' in line 7 \(tile/p005.jpg\). Write train, val or test"),
    "unclosed_quote": ("classes", r"labels.csv, line 13, opens a quotation mark"),
    "spreadsheet_labels": ("classes", r"(?s)--data \S+labels.csv.*#N/A, NA.*--data-format folders"),
}


def written(case, **options):
    return odd_sets.CASES[case](Path("set"), **options)


def assert_boxes(dataset, expected):
    found = {unicodedata.normalize("NFC", entry.path.name): entry for entry in everything(dataset)}
    assert found.keys() == expected.keys()
    for name, rows in expected.items():
        assert [dataset.classes[label] for label in found[name].labels] == [row[0] for row in rows]
        assert found[name].counted.all()
        np.testing.assert_allclose(found[name].boxes, np.reshape([row[1:] for row in rows], (-1, 4)), atol=0.02)


def sizes(dataset):
    return {split: len(part) for split, part in dataset.splits.items()}


@pytest.mark.parametrize("case", BOX_SETS)
def test_boxes_are_read_right_and_survive_saving(case):
    expected, dataset = written(case).get("boxes"), read_boxes("set")
    assert sizes(dataset) == (BOX_SETS[case] or sizes(dataset)) and "not read" not in remarks(dataset)
    assert dataset.class_counts("train").astype(bool).tolist() == dataset.class_counts("val").astype(bool).tolist()
    for file in ("saved/labels.csv", "saved/labels.json"):
        assert mobilenets.inspect(data="set", save_labels=file)["task"] == "detect"
        again = read_boxes(file)
        assert [names(again, split) for split in again.splits] == [names(dataset, split) for split in dataset.splits]
        for own in (dataset, again) if expected else ():
            assert_boxes(own, expected)


@pytest.mark.parametrize("case", STOPS)
def test_a_stop_names_the_cause_and_the_remedy(case):
    written(case)
    with pytest.raises(UserError, match=STOPS[case][1]):
        read(STOPS[case][0], "set")


def test_the_remedies_work(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for case in STOPS:
        expected = odd_sets.CASES[case](Path(case))
        if case == "zip_download":
            assert_boxes(read_boxes("zip_download/shapes.v1.coco.zip"), expected["boxes"])
    assert len(everything(read_boxes("label_studio_unfinished", "skip"))) == 5
    assert read_boxes("old_annotations_beside/annotations.json", hold_out=False).class_counts("train").sum() == 24
    assert read_boxes("old_annotations_beside", ignore=["*_old.json"]).label_files[0].name == "annotations.json"
    folders = read("classes", "stray_table", data_format="folders")
    assert folders.classes == ["disc", "tile"] and "not read: 1 (credits.csv)" in remarks(folders)
    numbered = read("classes", "spreadsheet_labels/labels.csv")
    assert numbered.classes == ["1", "2"] and "no label, skipped: 8" in remarks(numbered)
    table = Path("odd_split_value/labels.csv")
    table.write_text(table.read_text().replace("tarin", "train"))
    assert sizes(read("classes", "odd_split_value")) == {"train": 20, "val": 10, "test": 10}


def test_cvats_turned_boxes():
    expected = written("cvat_rotated")["boxes"]
    for form in ("coco", "voc"):
        assert_boxes(read_boxes(f"set/{form}"), expected)


def test_one_hot_classes():
    written("one_hot_classes")
    counts = {split: part["classes"] for split, part in mobilenets.inspect(data="set")["splits"].items()}
    assert counts == {"train": {"disc": 5, "tile": 5}, "val": {"disc": 2, "tile": 2}}


def test_split_folder_names():
    written("split_folder_names")
    for number in range(5):
        dataset = read("classes", f"set/{number}", hold_out=False)
        assert dataset.classes == ["disc", "tile"] and list(sizes(dataset).values()) == [20, 6]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("case", "kind", "pictures"), [("webcam_boxes", "boxes", 20), ("webcam_classes", "classes", 60)]
)
def test_a_fixed_camera_leaves_each_class_on_both_sides(case, kind, pictures, seed):
    written(case, seed=seed)
    dataset = read(kind, "set")
    assert dataset.class_counts("train")[-2:].min() > 0.3 * pictures and dataset.class_counts("val")[-2:].all()
    assert "mostly one clip or scene" in remarks(dataset)


def test_no_clip_is_on_both_sides():
    written("frames_of_clips")
    dataset = read("classes", "set")
    train, val = ({name.partition("_")[0] for name in names(dataset, split)} for split in ("train", "val"))
    assert not train & val and len(train | val) == 30 and dataset.class_counts("val").min() >= 24


def test_ticks_only():
    written("ticks_only")
    dataset = read("attributes", "set")
    assert {tuple(row) for row in labels_of(dataset).values()} == {(1, 0), (0, 1)}
    assert "a blank is taken as no: 2 (round, blue)" in remarks(dataset)


def test_hemispheres():
    written("gps_hemispheres")
    assert sorted(labels_of(read("places", "set")).values()) == [[lat, -70.6] for lat in range(-39, -19)]


def test_takeout():
    expected = written("takeout")["places"]
    assert labels_of(read("places", "set")) == {name: list(place) for name, place in expected.items()}


def test_twelve_bits_are_seen_in_full_by_training_and_by_every_file():
    written("twelve_bit")
    result = mobilenets.classify(data="set", epochs=1, **TINY)
    deep = np.asarray(Image.open("set/disc/0.png"))
    Image.fromarray(deep // 4).save("dark.png")
    for model in map(mobilenets.load, (result.model, mobilenets.export(result.model)["file"])):
        assert model.description.bit_depth == 12
        for file, shift in (("set/disc/0.png", 4), ("dark.png", 6)):  # one rule for all, so a dark one stays dark
            assert model(file).classes == model(Image.fromarray((deep >> shift).astype(np.uint8))).classes
    assert np.asarray(Image.open(next(result.predictions.iterdir()))).mean() > 90


def test_names_in_any_script_are_drawn_readably(monkeypatch):
    text, font = readable("круг carré", 20)
    assert text == "круг carré" and len({bytes(font.getmask(letter)) for letter in "кругé"}) == 5
    monkeypatch.setattr("mobilenets.inference.fonts._installed", lambda: _installed()[-1:])
    assert re.fullmatch("krug carr[eé] Fang", readable("круг carré 方", 20)[0])


@pytest.mark.skipif(not find_spec("av"), reason="needs PyAV")
@pytest.mark.parametrize(
    ("case", "file", "size"),
    [
        ("video_mirrored", "portrait.mov", (120, 160)),
        ("video_mirrored", "landscape.mov", (160, 120)),
        ("video_wide_pixels", "wide.mp4", (160, 120)),
    ],
)
def test_video_is_shown_as_a_player_shows_it(case, file, size):
    written(case)
    pixels = next(read_frames(Path("set", file))).pixels
    assert pixels.shape[1::-1] == size
    np.testing.assert_allclose(Image.fromarray(pixels[..., 2] < 128).getbbox(), (10, 10, 50, 50), atol=1)


TEXT_SETS = ("csv_tensorflow", "csv_no_header", "csv_kaggle_bbox", "csv_open_images", "csv_model_maker")
TEXT_SETS += ("kitti", "darknet_lists", "labelme_json", "cvat_xml")
SAVINGS = {
    "bom and crlf": lambda text, _: "\ufeff" + text.replace("\n", "\r\n"),
    "blank rows": lambda text, _: text.replace("\n", "\n\n"),
    "semicolons": lambda text, table: re.sub(r",(?! )", ";", text) if table else text,
    "tabs": lambda text, table: re.sub(r",(?! )", "\t", text) if table else re.sub(r"(?<=\d) (?=\d)", "\t", text),
    "capitals": lambda text, table: re.sub(r"^(filename|image_?id).*", lambda m: m[0].upper(), text, flags=re.I),
    "title": lambda text, table: f"Labels, as of May\n\n{text}" if table else text,
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("case", TEXT_SETS)
def test_text_formats_read_the_same_however_they_are_saved(case, saving):
    expected = written(case)["boxes"]
    for path in Path("set").rglob("*.*"):
        if path.suffix != ".jpg":
            path.write_bytes(SAVINGS[saving](path.read_text(), path.suffix == ".csv").encode())
    assert_boxes(read_boxes(shutil.move("set", "other")), expected)
