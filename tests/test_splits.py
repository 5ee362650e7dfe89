import shutil
from pathlib import Path

import pytest
from builders import names, picture, remarks, text, yolo
from PIL import Image, ImageEnhance

from mobilenets.datasets.detection.reading import read_detection_set
from mobilenets.datasets.splits import split_by_content


def test_adding_and_renaming_pictures_moves_none_across():
    yolo("set", {"all": 60})
    before = read_detection_set("set")
    assert 6 <= len(before.splits["val"]) <= 20 and "chosen by their content" in remarks(before)
    yolo("set", {"all": 120})
    shutil.move("set", "moved")
    after = read_detection_set("moved")
    for split in ("train", "val"):
        assert set(names(before, split)) < set(names(after, split))


def test_the_rule_itself_never_changes():
    validation = split_by_content([picture(f"{number}.png") for number in range(30)]).validation
    assert validation.nonzero()[0].tolist() == [0, 1, 5, 9, 12, 14, 23, 24]


def test_duplicates_and_near_duplicates_never_straddle_the_split():
    paths = []
    for number in range(60):
        original = picture(f"{number}.png", (200, 160))
        image = Image.open(original)
        image.resize((120, 96)).save(f"{number}-small.jpg", quality=60)
        ImageEnhance.Brightness(image).enhance(0.85).save(f"{number}-dark.jpg")
        image.crop((2, 2, 200, 160)).save(f"{number}-cropped.jpg")
        shutil.copy(original, f"{number}-copy.png")
        paths += [original, *Path().glob(f"{number}-*")]
    train, validation = (mask.reshape(60, 5) for mask in split_by_content(paths)[:2])
    assert not (train.any(1) & validation.any(1)).any()
    assert validation.all(1).sum() >= 3


def test_a_fixed_cameras_pictures_are_not_duplicates():
    scene, paths = Image.open(picture("scene.png", (320, 240))), []
    for number in range(60):
        frame, (row, column) = scene.copy(), divmod(number, 10)
        frame.paste("white", (30 * column, 40 * row, 30 * column + 14, 40 * row + 14))
        frame.save(path := Path(f"{number}.png"))
        paths.append(path)
    train, validation, _ = split_by_content(paths)
    assert validation.sum() >= 5 and train.sum() >= 33 and (train | validation).sum() >= 55


def test_a_folder_called_test_is_a_split_only_beside_one_called_train():
    yolo(".", {"test": 20})
    assert list(read_detection_set("test").splits) == ["train", "val"]
    yolo(".", {"train": 1})
    assert list(read_detection_set("test").splits) == ["test"]


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_tiny_set_still_has_both_sides(count):
    dataset = read_detection_set(yolo("set", {"all": count}))
    assert dataset.splits["val"] and len(dataset.splits["train"]) + len(dataset.splits["val"]) == count


def test_a_copy_of_a_held_out_picture_is_not_trained_on():
    yolo("set", {"train": 3, "valid": 1, "test": 1})
    shutil.copy("set/valid/images/0.jpg", "set/train/images/1.jpg")
    shutil.copy("set/test/images/0.jpg", "set/train/images/2.jpg")
    dataset = read_detection_set("set")
    assert names(dataset, "train") == ["0.jpg"] and "also in val" in remarks(dataset)


def test_a_val_split_that_is_the_training_split_is_replaced():
    yolo("set", {"train": 20})
    text("set/data.yaml", "train: train/images\nval: train/images\nnames: [cat]")
    dataset = read_detection_set("set")
    assert dataset.held_out and not set(names(dataset, "train")) & set(names(dataset, "val"))


def test_a_test_split_does_not_stand_in_for_val():
    dataset = read_detection_set(yolo("set", {"train": 20, "test": 3}))
    assert len(dataset.splits["test"]) == 3
    assert {entry.path.parts[-3] for entry in dataset.splits["val"]} == {"train"}
