"""`predict --save-labels`."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from builders import TINY, picture, text

import mobilenets
from mobilenets import UserError


def photos(source, pattern):
    for number, file in enumerate(sorted(source.rglob(pattern))[::2]):
        shutil.copy(file, picture(f"set/my photos/={number}{file.suffix}"))
    return "set/my photos"


def as_exported(path):
    """Label Studio's export, once people have accepted every prediction."""
    tasks = json.loads(Path(path).read_text())
    text(path, json.dumps([{"data": task["data"], "annotations": task["predictions"]} for task in tasks]))


@pytest.mark.parametrize(
    ("name", "format"), [("a.csv", None), ("a.json", None), ("a.XML", None), ("a.json", "label-studio")]
)
def test_boxes_read_back_as_they_were_predicted(block_finder, blocks, name, format):
    mobilenets.predict(
        block_finder.model, photos(blocks / "val", "*.png"), save_labels=f"set/{name}", labels_format=format
    )
    assert "Model-labelled by model.pt" in Path("set", name).read_text()
    if format:
        as_exported(f"set/{name}")
    scores = mobilenets.evaluate(block_finder.model, data="set", split="all")
    assert scores["AP"] > 0.99 and scores["precision"] == scores["recall"] == 1 and scores["pictures"] == 24


def test_coco_has_all_that_cvat_insists_on(block_finder, blocks):
    mobilenets.predict(block_finder.model, photos(blocks / "val", "*.png"), save_labels="set/a.json")
    saved = json.loads(Path("set/a.json").read_text())
    assert saved.keys() == {"info", "licenses", "images", "annotations", "categories"} and saved["annotations"]
    assert all(box["segmentation"] == [] and box["category_id"] > 0 for box in saved["annotations"])


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.xml"])
def test_classes_read_back_and_scores_on_them_are_called_agreement(classifier, kinds, name):
    mobilenets.predict(classifier.model, photos(kinds / "val", "*.jpg"), save_labels=f"set/{name}")
    if name == "a.json":
        as_exported("set/a.json")
    assert mobilenets.evaluate(classifier.model, data=f"set/{name}", split="all")["top1"] == 1
    assert "agreement, not accuracy" in " ".join(mobilenets.classify(data=f"set/{name}", epochs=1, **TINY).remarks)


def test_attributes_and_places_are_tables(attributer, geolocator, looks):
    folder = photos(looks / "val", "*.jpg") if (looks / "val").exists() else photos(looks, "*.jpg")
    for model, metric in ((attributer.model, "accuracy"), (geolocator.model, "within_1km")):
        mobilenets.predict(model, folder, save_labels=f"{folder}/a.csv", overwrite=True)
        assert mobilenets.evaluate(model, data=f"{folder}/a.csv", split="all")[metric] == 1
    rows = list(csv.reader(Path(folder, "a.csv").read_text().splitlines()))
    assert rows[0] == ["file", "lat", "lon", "split", "origin"] and rows[1][0].startswith("./=")


def test_a_picture_without_boxes_is_listed_and_an_unreadable_one_is_not(block_finder, cli):
    picture("set/empty.png")
    text("set/bad.png", "no picture")
    status, _, errors = cli("predict", block_finder.model, "set", "--threshold", 1, "--save-labels", "a.csv")
    assert status == 1 and "bad.png" in errors
    assert Path("a.csv").read_text().splitlines()[1:] == ["set/empty.png,,,,,,,,Model-labelled by model.pt"]


def test_nothing_is_replaced_and_a_form_that_does_not_fit_is_refused(classifier, every_head):
    text("a.csv", "mine")
    for model, options, message in (
        (classifier.model, {"save_labels": "a.csv"}, "exists"),
        (classifier.model, {"save_labels": "a.jpg", "overwrite": True}, "is an input"),
        (classifier.model, {"save_labels": "a.txt"}, r"takes a \.csv"),
        (classifier.model, {"save_labels": "a.json", "labels_format": "coco"}, "classes as: table"),
        (classifier.model, {"labels_format": "coco"}, "goes with --save-labels"),
        (every_head[0], {"save_labels": "b.csv"}, "Choose it with --heads"),
    ):
        with pytest.raises(UserError, match=message):
            mobilenets.predict(model, picture("a.jpg"), **options)
    assert Path("a.csv").read_text() == "mine"
