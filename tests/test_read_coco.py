import json
from pathlib import Path

import numpy as np
import pytest
from builders import coco, entries, everything, exif, names, picture, read_boxes, remarks, text
from PIL import Image

from mobilenets import UserError
from mobilenets.inference.pictures import read_picture

BOX = [10, 20, 30, 40]


def test_classes_are_matched_by_name_and_the_unused_parent_is_dropped():
    path = coco("set/train", {"a.jpg": [(1, BOX), (7, BOX)]}, {0: "pets", 1: "cat", 7: "dog"})
    content = json.loads(path.read_text())
    content["categories"] = [row | {"supercategory": "pets" if row["id"] else "none"} for row in content["categories"]]
    text(path, "\ufeff" + json.dumps(content))
    coco("set/valid", {"a.jpg": [(0, BOX)]}, {0: "dog", 5: "cat"})
    dataset = read_boxes("set")
    (validation,) = entries(dataset, "val")
    assert dataset.class_ids == {"cat": 1, "dog": 7}
    assert validation.labels.tolist() == [1] and validation.category_ids == (5, 0)
    assert validation.path.parent.name == "valid" and validation.boxes.tolist() == [[10, 20, 40, 60]]


def test_names_that_look_the_same_are_one_class():
    coco("set/train", {"a.jpg": [(1, BOX)]}, {1: "caf\u00e9 noir"})
    coco("set/valid", {"a.jpg": [(1, BOX, {"iscrowd": 0.0})]}, {1: " cafe\u0301\u00a0noir"})
    assert read_boxes("set").classes == ["caf\u00e9 noir"]


def test_a_missing_picture_is_not_taken_from_another_split():
    for split in ("train", "valid"):
        coco(f"set/{split}", {"a.jpg": [(1, BOX)], "b.jpg": []})
    Path("set/valid/a.jpg").unlink()
    dataset = read_boxes("set")
    assert (names(dataset, "train"), names(dataset, "val")) == (["a.jpg", "b.jpg"], ["b.jpg"])


def test_official_layout():
    for split in ("train2017", "val2017"):
        labels = coco(f"set/{split}", {"a.jpg": [(1, BOX), (1, [0, 0, 9, 9], {"iscrowd": 1, "area": 5})]})
        text(f"set/annotations/instances_{split}.json", labels.read_text())
        text(f"set/annotations/person_keypoints_{split}.json", labels.read_text())
        labels.unlink()
    text("set/notes.json", '{"images": 3}')
    dataset = read_boxes("set")
    assert [entry.path.parent.name for entry in everything(dataset)] == ["train2017", "val2017"]
    assert dataset.splits["val"].labels[0].crowd.tolist() == [False, True]
    assert dataset.splits["val"].labels[0].areas.tolist() == [1200, 5]
    assert names(read_boxes("set/annotations/instances_val2017.json"), "val") == ["a.jpg"]


def test_faulty_boxes_are_mended_and_named():
    coco("set", {"a.jpg": [(1, box) for box in ([10, 10, 0, 5], [40, 60, -30, -40], [90, -5, 30, 25], [200, 9, 9, 9])]})
    dataset = read_boxes("set")
    assert everything(dataset)[0].boxes.tolist() == [[10, 20, 40, 60], [90, 0, 100, 20]]
    for finding in ("reordered: 1 (a.jpg)", "clipped: 1 (a.jpg)", "dropped: 2 (a.jpg)"):
        assert finding in remarks(dataset)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_the_declared_size_tells_which_frame_a_rotated_photo_was_labelled_in(orientation):
    stored = np.zeros((80, 100, 3), np.uint8)
    stored[20:60, 10:40] = 255
    Path("set").mkdir()
    Image.fromarray(stored).save("set/a.png", exif=exif(orientation))
    left, top, right, bottom = read_picture("set/a.png")[0].getbbox()
    for size, box in (((100, 80), BOX), ((80, 100), [left, top, right - left, bottom - top])):
        coco("set", {"a.png": [(1, box)]}, size=size)
        np.testing.assert_allclose(everything(read_boxes("set"))[0].boxes, [[left, top, right, bottom]])


def test_boxes_follow_a_picture_that_was_resized_after_labelling():
    picture("set/a.jpg", (50, 40))
    coco("set", {"a.jpg": [(1, BOX)]})
    np.testing.assert_allclose(everything(read_boxes("set"))[0].boxes, [[5, 10, 20, 30]])


def test_missing_and_unlisted_pictures_are_named_and_clutter_is_not():
    coco("set", {"a.jpg": [(1, BOX)], "gone.jpg": []})
    Path("set/gone.jpg").unlink()
    picture("set/extra.jpg")
    for clutter in ("._a.jpg", ".DS_Store", "._annotations.json", "__MACOSX/a.jpg"):
        text(Path("set", clutter), "\0")
    findings = read_boxes("set").remarks()
    assert len(findings) == 2 and "extra.jpg" in findings[1] and "gone.jpg is missing" in findings[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"category_id": 1', '"category_id": 4', "category 4"),
        ("[10, 20, 30, 40]", "[10, 20, 30]", r"annotations\[0\].bbox"),
        ('{"images"', '// exported\n{"images"', "not a valid JSON"),
        ('"categories"', "", "not a valid JSON"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(old, new, message):
    path = coco("set", {"a.jpg": [(1, BOX)]})
    text(path, path.read_text().replace(old, new))
    with pytest.raises(UserError, match=f"_annotations.coco.json.*{message}"):
        read_boxes("set")


def test_a_folder_without_labels_is_refused():
    picture("set/a.jpg")
    with pytest.raises(UserError, match="no labels in a known form"):
        read_boxes("set")


@pytest.mark.parametrize(
    ("name", "classes", "counts"),
    [
        ("chess-coco", 13, {"train": (202, 2108), "val": (58, 386), "test": (29, 376)}),
        ("bccd-voc", 3, {"train": (205, 2804), "val": (87, 1137), "test": (72, 945)}),
        ("aquarium-yolo", 7, {"train": (448, 3324), "val": (127, 909), "test": (63, 582)}),
        ("raccoon-csv", 1, {"train": (135, 147), "val": (25, 26), "test": (40, 44)}),
        ("coco-mini", 80, {"train": (128, 929), "val": (100, 755)}),
    ],
)
def test_real_sets(shared, name, classes, counts):
    dataset = read_boxes(shared / "detect" / name)
    assert len(dataset.classes) == classes
    assert {split: (len(part), dataset.class_counts(split).sum()) for split, part in dataset.splits.items()} == counts
