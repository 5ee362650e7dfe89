"""A folder a class, Stanford Dogs, ImageNet, LFW, and recognising which one a folder is."""

import numpy as np
import pytest
from builders import labels_of, picture, remarks, text, voc, yolo
from builders import read as read_set
from scipy.io import savemat

import mobilenets
from mobilenets import UserError
from mobilenets.inference.pictures import read_picture


def read(*files, **options):
    for file in files:
        picture(f"set/{file}")
    return read_set("classes", "set", **{"hold_out": False} | options)


def sizes(dataset):
    return {split: len(part) for split, part in dataset.splits.items()}


@pytest.mark.parametrize(
    ("files", "classes", "splits"),
    [
        (["cat/1.jpg", "dog/2020/2.png", "dog/._2.png"], ["cat", "dog"], {"train": 2}),
        (["car/1.jpg", "train/2.jpg"], ["car", "train"], {"train": 2}),
        (["photos/cat/1.jpg", "photos/dog/2.jpg"], ["cat", "dog"], {"train": 2}),
        (
            ["Train/cat/1.jpg", "Train/dog/2.jpg", "valid/dog/3.jpg", "test/4.jpg"],
            ["cat", "dog"],
            {"train": 2, "val": 1},
        ),
        (["train/10/1.jpg", "train/9/2.jpg"], ["9", "10"], {"train": 2}),
    ],
)
def test_a_folder_a_class(files, classes, splits):
    dataset = read(*files)
    assert (dataset.classes, sizes(dataset)) == (classes, splits)


def test_pictures_outside_the_class_folders_are_counted_and_stop_the_run_if_they_are_most():
    assert "no class folder, skipped: 1 (3.jpg)" in remarks(read("cat/1.jpg", "dog/2.jpg", "3.jpg"))
    with pytest.raises(UserError, match="3 of 5 pictures have no class folder"):
        read("4.jpg", "5.jpg")
    assert sizes(read(unlabelled="skip")) == {"train": 2}


def test_a_copy_of_a_held_out_picture_is_not_trained_on():
    copied = picture("set/val/cat/1.jpg").read_bytes()
    text("set/train/cat/copy.jpg", "").write_bytes(copied)
    assert sizes(read("train/cat/2.jpg")) == {"train": 1, "val": 1}


def test_imagenets_layout_with_its_flat_validation_folder():
    text("set/LOC_val_solution.csv", "ImageId,PredictionString\nval_1,n01443537 1 2 3 4\n")
    base = "ILSVRC/Data/CLS-LOC"
    dataset = read(f"{base}/train/n01440764/a.JPEG", f"{base}/train/n01443537/b.JPEG", f"{base}/val/val_1.JPEG")
    assert dataset.wordnet_ids == {"tench": "n01440764", "goldfish": "n01443537"}
    assert dataset.splits["val"].labels.tolist() == [1]


def test_stanford_dogs_with_its_boxes():
    names = {"train": "n02086240-Shih-Tzu/n02086240_1", "test": "n02085620-Chihuahua/n02085620_2"}
    for split, name in names.items():
        picture(f"set/Images/{name}.jpg")
        savemat(f"set/{split}_list.mat", {"file_list": np.array([[np.array([f"{name}.jpg"])]], object).reshape(1, 1)})
    voc(f"set/Annotation/{names['train']}", [("Shih-Tzu", (10, 20, 49, 49))])
    dataset = read(crop_to_box=True)
    assert (dataset.format, dataset.classes) == ("Stanford Dogs", ["Chihuahua", "Shih-Tzu"])
    assert labels_of(dataset) == {"n02086240_1.jpg": 1, "n02085620_2.jpg": 0}
    assert [read_picture(dataset.sources(split)[0])[1] for split in names] == [(40, 30), (100, 80)]
    assert "without a box, used whole: 1" in remarks(dataset)


@pytest.mark.parametrize(
    ("folder", "task", "splits"),
    [
        ("classify/stanford-dogs-mini", "classify", {"train": 757, "val": 203, "test": 600}),
        ("faces/celeba-mini", "attributes", {"train": 3200, "val": 400, "test": 400}),
        ("faces/lfw-mini", "embed", {"test": 1281}),
    ],
)
def test_the_real_sets(shared, folder, task, splits):
    summary = mobilenets.inspect(data=shared / folder)
    assert (summary["task"], {split: part["pictures"] for split, part in summary["splits"].items()}) == (task, splits)


def test_inspect_recognises_the_task(cli, kinds, places, looks):
    picture("plain/1.jpg")
    tasks = {
        kinds: "classify",
        places: "geolocate",
        looks: "attributes",
        yolo("boxes", {"train": 1}): "detect",
        "plain": None,
    }
    for data, task in tasks.items():
        assert mobilenets.inspect(data=data)["task"] == task
        assert "median size" in cli("inspect", "--data", data)[1]


def test_a_cut_off_pairs_file_is_refused():
    text("set/pairs.txt", "10\t300\nA\t1\t2\nB\t1\t2\nA\t1\tB\t1\nA\t2\tB\t2\n")
    with pytest.raises(UserError, match="4 pairs, and its first line promises 6,000"):
        read_set("pairs", "set")


def test_a_table_of_something_else_does_not_hide_the_class_folders():
    text("set/classes.csv", "id,name\n0,cat\n1,dog")
    assert read("cat/a.jpg", "dog/b.jpg").format == "a folder a class"
