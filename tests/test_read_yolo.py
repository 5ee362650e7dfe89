from pathlib import Path

import numpy as np
import pytest
from builders import entries, everything, exif, names, picture, read_boxes, remarks, text, yolo

from mobilenets import UserError


@pytest.mark.parametrize(
    "settings",
    [
        "train: /Users/x/pets/train/images\nval: /Users/x/pets/valid/images\nnames: [cat, 'no']",
        "train: ../train/images\nval: ../valid/images\ntest:\nnames:\n  1: no\n  0: cat",
        "path: ../datasets/pets\ntrain: [train/images]\nval: valid\nnames:\n- cat\n- no",
        "\ufefftrain: C:\\pets\\train\\images\r\nVal: C:\\pets\\valid\\images\r\nNames: [cat, no]",
        "train: lists/first.txt\nval: nowhere\nnames: [cat, no]",
        "names: [cat, no]",
    ],
)
def test_data_yaml_as_people_have_it(settings):
    picture("train/images/decoy.jpg")
    yolo("set", {"train": 2, "valid": 1}, settings=settings)
    text("set/lists/first.txt", "/dead/train/images/0.jpg\n\n./train/images/1.jpg\n")
    dataset = read_boxes("set")
    assert dataset.class_ids == {"cat": 0, "no": 1}
    assert (names(dataset, "train"), names(dataset, "val")) == (["0.jpg", "1.jpg"], ["0.jpg"])


@pytest.mark.parametrize(
    "row",
    [
        "1 0.5 0.5 0.2 0.25",
        "\ufeff\r\n1.0\t.5\t.5\t2e-1\t0.25\r\n\r\n",
        "1,0.5,0.5,0.2,0.25",
        "1, 0.5, 0.5, 0.2, 0.25",
        "1;0,5;0,5;0,2;0,25",
        "class x y w h\n# a comment\n1 0.5 0.5 0.2 0.25 0.93",
        "1 0.4 0.375 0.6 0.4 0.5 0.625",
    ],
)
def test_rows_as_people_save_them(row):
    (only,) = everything(read_boxes(yolo("set", {"train": 1}, row)))
    np.testing.assert_allclose(only.boxes, [[40, 30, 60, 50]])
    assert only.labels.tolist() == [1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2 0.5 0.5 0.2 0.2", "class 2 is not in the list"),
        ("0 50 40 20 20", "look like pixels"),
        ("0 0.5 0.5", "it has 3 numbers"),
        ("cat 0.5 0.5 0.2 0.2", "'cat'"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(UserError, match=f"0.txt, line 1: .*{message}"):
        read_boxes(yolo("set", {"train": 1}, row))


def test_no_label_file_and_an_empty_one_are_background():
    yolo("set", {"train": 3, "valid": 1})
    Path("set/train/labels/0.txt").unlink()
    text("set/train/labels/1.txt", "")
    dataset = read_boxes("set")
    assert [len(entry.boxes) for entry in entries(dataset, "train")] == [0, 0, 1]
    assert "without labels, taken as background: 1" in remarks(dataset)


def test_labels_beside_the_pictures_with_a_class_list_and_a_rotated_photo():
    picture("set/a.b.jpg", exif=exif(6))
    text("set/a.b.txt", "1 0.5 0.5 0.5 0.5")
    text("set/classes.txt", "cat\r\ndog\r\n")
    dataset = read_boxes("set")
    assert dataset.classes == ["cat", "dog"] and everything(dataset)[0].boxes.tolist() == [[20, 25, 60, 75]]


def test_images_and_labels_folders_with_splits_inside():
    for split in ("train", "val"):
        picture(f"set/images/{split}/a.jpg")
        text(f"set/labels/{split}/a.txt", "3 0.5 0.5 0.5 0.5")
    dataset = read_boxes("set")
    assert dataset.class_ids == {"3": 3} and names(dataset, "train") == names(dataset, "val") == ["a.jpg"]
