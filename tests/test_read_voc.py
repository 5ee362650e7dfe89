import pytest
from builders import everything, names, picture, read_boxes, remarks, text, voc

from mobilenets import UserError


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ((1, 11, 100, 20), [0, 10, 100, 20]),
        ((100, 20, 1, 11), [0, 10, 100, 20]),
        ((0, 10, 50, 20), [0, 10, 50, 20]),
        ((1.5, 10, 50, 20.25), [1.5, 10, 50, 20.25]),
    ],
)
def test_one_based_zero_based_and_fractional_coordinates(written, read):
    picture("set/a.jpg")
    voc("set/a.xml", [("cat", written)])
    assert everything(read_boxes("set"))[0].boxes.tolist() == [read]


@pytest.mark.parametrize("size", [(0, 0), (500, 400), ("", "")])
def test_a_wrong_size_a_wrong_file_name_and_capital_suffixes(size):
    picture("set/JPEGImages/a.JPG")
    picture("set/SegmentationClass/a.png")
    voc("set/Annotations/a.XML", [("cat", (0, 10, 50, 20)), ("dog", (5, 5, 9, 9), "difficult")], size)
    (only,) = everything(read_boxes("set"))
    assert (only.path.name, only.size, only.id) == ("a.JPG", (100, 80), "a")
    assert only.boxes[0].tolist() == [0, 10, 50, 20] and only.counted.tolist() == [True, False]


def test_the_file_name_finds_a_picture_that_is_named_otherwise():
    picture("set/photo.png")
    voc("set/labels/0001.xml", [("cat", (0, 10, 50, 20))], filename="C:\\me\\photo.png")
    assert names(read_boxes("set"), "train") == ["photo.png"]


def labelled_set(stems):
    for stem in stems:
        picture(f"set/JPEGImages/{stem}.jpg")
        voc(f"set/Annotations/{stem}.xml", [("cat", (0, 10, 50, 20))])


@pytest.mark.parametrize(
    "lists", [{"trainval": "a\nb\nc"}, {"train": "\ufeffa\r\n\r\nb.jpg\r\n", "trainval": "a\nb\nc"}]
)
def test_val_is_never_trained_on(lists):
    labelled_set("abcd")
    for split, content in (lists | {"val": "c\n", "test": "d", "cat_train": "d -1"}).items():
        text(f"set/ImageSets/Main/{split}.txt", content)
    dataset = read_boxes("set")
    assert [names(dataset, split) for split in ("train", "val", "test")] == [["a.jpg", "b.jpg"], ["c.jpg"], ["d.jpg"]]


def test_split_folders_may_reuse_file_names():
    for split, label in (("train", "cat"), ("valid", "dog")):
        picture(f"set/{split}/a.jpg")
        voc(f"set/{split}/a.xml", [(label, (0, 10, 50, 20))])
    dataset = read_boxes("set")
    assert [dataset.splits[split].labels[0].labels.tolist() for split in ("train", "val")] == [[0], [1]]


def test_a_half_labelled_folder_is_stated_and_a_mostly_bare_one_stops():
    labelled_set("ab")
    picture("set/JPEGImages/x.jpg")
    assert "without labels, taken as background: 1 (JPEGImages" in remarks(read_boxes("set"))
    for stem in "yz":
        picture(f"set/JPEGImages/{stem}.jpg")
    with pytest.raises(UserError, match=r"3 of 5 pictures have no labels.*--unlabelled skip"):
        read_boxes("set")
    assert len(everything(read_boxes("set", "skip"))) == 2
    assert len(everything(read_boxes("set", "background"))) == 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<annotation><object>", "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><annotation>&e;</annotation>', "not valid XML"),
        ("<annotation><object><name>a</name></object></annotation>", "bndbox/xmin"),
    ],
)
def test_broken_xml_is_named(content, message):
    labelled_set("a")
    text("set/Annotations/a.xml", content)
    with pytest.raises(UserError, match=f"a.xml.*{message}"):
        read_boxes("set")
