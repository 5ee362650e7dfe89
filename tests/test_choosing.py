"""Which files are read, what is said of the rest, and the flags that choose."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from builders import coco, labels_of, picture, read, read_boxes, remarks, text, voc, yolo

import mobilenets
from mobilenets import UserError
from mobilenets.datasets.split_names import split_among


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        ("training_set,test_set,single_prediction", "train,test,-"),
        ("seg_train,seg_test,seg_pred", "train,test,-"),
        ("TrainImages,valset,Testing Data", "train,val,test"),
        ("train,val,eval", "train,val,test"),
        ("train2017,test-dev2017,train_test_split", "train,test,-"),
        ("test_tubes,flasks", "-,-"),
        ("bullet train,test tube,cat,dog,eel", "-,-,-,-,-"),
        ("contest,retrain,interval", "-,-,-"),
        ("shelf,shelf_test", "-,test"),
    ],
)
def test_the_rule_for_split_names(names, splits):
    found = (split_among(name, names.split(",")) for name in names.split(","))
    assert ",".join(one.split if one else "-" for one in found) == splits


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ("cat/train cat/val dog/train dog/val", "cat:train cat:val dog:train dog:val"),
        ("train/train train/car val/train", "car:train train:train train:val"),
        ("cat dog test/cat test/dog", "cat:test cat:train dog:test dog:train"),
        ("train/cat train/dog pred", "cat:train dog:train"),
        ("train/train/cat train/val/dog test/cat", "cat:test cat:train dog:val"),
        ("train/2020 car/2020", "car:train train:train"),
    ],
)
def test_class_folders_and_split_folders_in_any_nesting(folders, expected):
    for number, folder in enumerate(folders.split()):
        picture(f"set/{folder}/{number}.jpg")
    dataset = read("classes", "set", hold_out=False)
    found = sorted(
        f"{dataset.classes[label]}:{split}" for split, part in dataset.splits.items() for label in part.labels
    )
    assert " ".join(found) == expected


def test_the_innermost_folders_and_new_names():
    for path in ("monday/cat/1", "monday/Dog/2", "tuesday/dog/3", "tuesday/a,b/4"):
        picture(f"set/{path}.jpg")
    assert "--innermost" in remarks(read("classes", "set")) and read("classes", "set").classes == ["monday", "tuesday"]
    summary = mobilenets.inspect(data="set", innermost=True, rename=["Dog=dog,cat=pet", "a,b=pet"])
    assert summary["classes"] == ["dog", "pet"]
    with pytest.raises(UserError, match="'cow', which is no class"):
        mobilenets.inspect(data="set", rename={"cow": "pet"})


def test_merged_box_classes_keep_their_boxes_and_an_id():
    coco("set", {"a.jpg": [(number, [number, 5, 9, 9]) for number in (3, 5, 8)]}, {3: "cat", 5: "car", 8: "dog"})
    dataset = read_boxes("set", rename=["cat=pet,dog=pet"])
    (own,) = dataset.splits["train"].labels
    assert (dataset.class_ids, own.labels.tolist(), own.category_ids) == ({"pet": 3, "car": 5}, [0, 1, 0], (3, 5))


def test_the_first_line_names_the_files_and_nothing_goes_unnamed(cli):
    yolo("set", {"train": 2, "valid": 1}, settings="train: train\nval: valid\nnames: [cat]")
    text("set/README.txt", "é")
    output = cli("inspect", "--data", "set")[1]
    assert output.startswith("Read data.yaml, train/labels/0.txt") and output.endswith("Nothing wrong was found.\n")
    for name in ("more/1.jpg", "via.json", "labels.xlsx", "raw.dng"):
        picture(f"set/{name}") if name.endswith("jpg") else text(f"set/{name}", "{}")
        output = cli("inspect", "--data", "set")[1]
        assert name in output and "Nothing wrong" not in output


def test_each_flag_that_a_stop_shows_gives_another_reading(cli):
    for split in ("train", "valid"):
        coco(f"beside/{split}/images", {"0.jpg": [(1, [1, 1, 9, 9])]})
        coco(f"twice/{split}", {"0.jpg": [(1, [1, 1, 9, 9])]})
    coco("twice/train", {"0.jpg": []}, name="old.json")
    for number in range(3):
        voc(f"both/all/images/{number}.xml", [("cow", (5, 5, 20, 20))])
    for data in (yolo("beside", {"train": 2, "valid": 1}), yolo("both", {"all": 3}, settings=""), "twice"):
        status, _, errors = cli("inspect", "--data", data)
        flags = [shlex.split(line) for line in re.findall("^  (--.*)", errors, re.MULTILINE)]
        outputs = {cli("inspect", *["--data", data] * (own[0] != "--data"), *own)[:2] for own in flags}
        assert status == 1 and len(outputs) == len(flags) == 2 and {status for status, _ in outputs} == {0}


def test_readings_that_agree_are_no_conflict():
    yolo("set", {"all": 10})
    before = mobilenets.inspect(data="set", save_labels="set/frozen.csv")
    after = mobilenets.inspect(data="set")
    assert after["read"].startswith("Read frozen.csv") and not after["findings"]
    assert [part["pictures"] for part in after["splits"].values()] == [x["pictures"] for x in before["splits"].values()]


def test_columns_are_named_and_can_be_chosen():
    for name in "abc":
        picture(f"set/{name}.jpg")
    text("set/t.csv", "file,species,breed,Usage,fold\na.jpg,cat,x,train,1\nb.jpg,dog,y,train,0\nc.jpg,dog,y,test,0")
    dataset = read("classes", "set", hold_out=False)
    assert "columns file, breed, Usage" in dataset.headline() and "--label-column takes one: 1 (species)" in remarks(
        dataset
    )
    chosen = read("classes", "set", label_column=["Species"], split_column="fold")
    assert chosen.classes == ["cat", "dog"] and len(chosen.splits["val"]) == 1
    assert list(read("classes", "set", hold_out=False, split_column="none").splits) == ["train"]
    for option in ({"label_column": ["colour"]}, {"split_column": "colour"}):
        with pytest.raises(UserError, match=r"-column colour.*species, breed"):
            read("classes", "set", **option)


def test_a_missing_picture_is_not_taken_from_another_class():
    for path in ("cat/1.jpg", "dog/1.jpg", "dog/2.jpg"):
        picture(f"set/{path}")
    table = text("set/t.csv", "file,label\ncat/1.jpg,cat\ndog/1.jpg,dog\ncat/2.jpg,cat")
    assert "cat/2.jpg is missing" in str(mobilenets.inspect(data=table)["findings"])


def test_what_cannot_be_learnt_is_said():
    shutil.copy(picture("set/cat/1.jpg"), picture("set/dog/2.jpg"))
    assert "cannot both be learnt: 1 (cat/1.jpg = dog/2.jpg)" in remarks(read("classes", "set"))
    table = text("t.csv", "file,hat,fur\nset/cat/1.jpg,1,1\nset/dog/2.jpg,1,0")
    assert "without a negative in train, so the model will always say yes: hat" in remarks(
        read("attributes", table, False)
    )


@pytest.mark.parametrize(("kind", "data"), [("classes", "kinds"), ("places", "places"), ("attributes", "looks")])
def test_saved_labels_read_back_the_same(request, kind, data):
    data = request.getfixturevalue(data)
    mobilenets.inspect(data=data, save_labels="out/labels.csv")
    first, second = read(kind, data), read(kind, "out/labels.csv")
    assert first.classes == second.classes and list(first.splits) == list(second.splits)
    assert all((part.labels == second.splits[split].labels).all() for split, part in first.splits.items())


def test_saved_text_stays_text_and_overwrites_nothing():
    odd = ["=1+1", "NA", "2.0", "@x", "'=y"]
    for name in odd:
        picture(f"set/{name}/-{name}.jpg")
    mobilenets.inspect(data="set", save_labels="set/labels.csv")
    rows = list(csv.reader(Path("set/labels.csv").read_text().splitlines()))
    assert rows[0] == ["file", "label", "split"] and not any(cell[0] in "=+-@" for row in rows for cell in row)
    assert labels_of(read("classes", "set/labels.csv")) == labels_of(read("classes", "set", data_format="folders"))
    for options, message in (({}, "--overwrite"), ({"overwrite": True}, "is an input")):
        with pytest.raises(UserError, match=message):
            mobilenets.inspect(data="set", save_labels="set/labels.csv", **options)
    with pytest.raises(UserError, match=r"as \.csv"):
        mobilenets.inspect(data="set", save_labels="labels.json")


def test_crowds_and_difficult_boxes_survive_saving():
    coco(
        "set",
        {"a.jpg": [(4, [1, 1, 9, 9], {"iscrowd": 1}), (4, [5, 5, 9, 9], {"attributes": {"difficult": True}})]},
        {4: "cat"},
    )
    for file in ("a.csv", "a.json"):
        mobilenets.inspect(data="set", save_labels=file)
        (own,) = read_boxes(file).splits["train"].labels
        assert (own.crowd.tolist(), own.difficult.tolist()) == ([True, False], [False, True])
    assert json.loads(Path("a.json").read_text())["categories"] == [{"id": 4, "name": "cat"}]
