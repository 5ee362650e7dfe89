"""Tables of labels, as people save them."""

import numpy as np
import pytest
from builders import labels_of, picture, remarks, text
from builders import read as read_set

from mobilenets import UserError
from mobilenets.datasets.formats.attribute_table import UNKNOWN

CLASSES = {"a b.jpg": "sea lion", "b.jpg": "cat", "c.JPG": "cat"}


@pytest.fixture(autouse=True)
def pictures(in_scratch_folder):
    for name in CLASSES:
        picture(f"set/images/{name}")


def read(task, content, **options):
    return read_set(
        {"classify": "classes", "geolocate": "places"}.get(task, task),
        text("set/labels.csv", content).parent,
        hold_out=False,
        **options,
    )


@pytest.mark.parametrize(
    "content",
    [
        "file,label\nimages/a b.jpg,sea lion\nimages/b.jpg,cat\nimages/c.JPG,cat",
        "\ufeffLabel;File Name\r\nsea lion;a b.jpg\r\n;\r\n\r\ncat;b.jpg\r\ncat;c.JPG\r\n",
        'My pets, 2024\n\nimage_id\tbreed\t\na b\t"sea  lion"\t\nb\tcat\t\nc\tcat\t\n',
        "a b.jpg, sea lion\nb.jpg, cat\nc.jpg, cat\n",
        "sep=,\n,id,path,class\n0,7,C:\\gone\\a b.jpg,sea lion\n1,8,/gone/b.jpg,cat\n2,9,c.JPG,cat\n",
        "Bild|Art\na b.jpg|sea lion\nb.jpg|cat\nBild|Art\nc.JPG|cat",
        "file,label\ra b.jpg,sea lion\rb.jpg,cat\rc.JPG,cat\r",
    ],
)
def test_every_way_of_saving_a_table_gives_the_same_classes(content):
    dataset = read("classify", content)
    assert {name: dataset.classes[label] for name, label in labels_of(dataset).items()} == CLASSES


@pytest.mark.parametrize(
    ("task", "content", "message"),
    [
        ("classify", "file,label\nb.jpg,cat,dog", "3 cells under 2 columns"),
        ("classify", "file,label\n,cat\nb.jpg,cat", "'' in line 2 .no picture"),
        ("classify", "file,label,Label\nb.jpg,cat,dog", "two columns called label"),
        ("classify", "file,label,split\nb.jpg,cat,later", "'later' in line 2"),
        ("classify", "file,label\nelse.jpg,cat", "--pictures"),
        ("classify", "file,label\n", "no rows"),
        ("classify", "file,label\na b.jpg,\nb.jpg,\nc.JPG,cat", "--unlabelled skip"),
        ("attributes", "file,hat,beard\nb.jpg,1,-1\nc.JPG,0,1", "both 0 and -1"),
        ("attributes", "file,hat\n" + "b.jpg,1\n" * 9 + "c.JPG,2", "'2' in line 11 .c.JPG"),
        ("geolocate", "file,lat,lon\nb.jpg,151.2,-33.9\nc.JPG,2.3,48.9", "look swapped.*b.jpg"),
        ("geolocate", "file,lat,lon\nb.jpg,10,350\nc.JPG,48 N,2 E", "out of range.*b.jpg at 10, 350"),
        ("geolocate", "file,lat,lon\nb.jpg,0,0", "None of the 1 pictures"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_explained(task, content, message):
    with pytest.raises(UserError, match=message):
        read(task, content)


@pytest.mark.parametrize(
    "content",
    [
        "file,hat,beard\nb.jpg,0,0\nc.JPG,,1",
        "Filename;hat;age;beard\nb.jpg;-1;31;-1\nc.JPG;;47;1",
        "file,hat,beard\nb.jpg,FALSE,no\nc.JPG,NA,1.00E+00",
    ],
)
def test_attributes_are_yes_no_or_unknown(content):
    dataset = read("attributes", content)
    assert dataset.classes == ["hat", "beard"]
    assert labels_of(dataset) == {"b.jpg": [0, 0], "c.JPG": [UNKNOWN, 1]}


@pytest.mark.parametrize(
    "files",
    [
        {
            "Anno/list_attr_celeba.txt": "2\nBald Young \nb.jpg -1  1\nc.JPG  1 -1\n",
            "Eval/list_eval_partition.txt": "b.jpg 0\nc.JPG 2\n",
        },
        {
            "list_attr_celeba.csv": "image_id,Bald,Young\nb.jpg,-1,1\nc.JPG,1,-1\n",
            "list_eval_partition.csv": "image_id,partition\nb.jpg,0\nc.JPG,2\n",
        },
    ],
)
def test_celeba_as_distributed_and_as_csv(files):
    for name, content in files.items():
        text(f"set/{name}", content)
    dataset = read_set("attributes", "set")
    assert (dataset.format, dataset.classes, list(dataset.splits)) == ("CelebA", ["Bald", "Young"], ["train", "test"])
    assert labels_of(dataset) == {"b.jpg": [0, 1], "c.JPG": [1, 0]}


@pytest.mark.parametrize(
    "content",
    [
        "file,lat,lon\nb.jpg,-33.9,151.2\nc.JPG,48.9,2.3",
        "IMG_ID,AUTHOR,LON,LAT,S3_Label\nb.jpg,x,151.2,-33.9,1\nc.JPG,y,2.3,48.9,2\na b.jpg,z,0,0,1",
        "file,GPSLatitude,GPSLongitude\nb.jpg,33 deg 54' 0.00 S,151.2 E\nc.JPG,48°54'N,2.3",
        "Photo;Longitude (deg);Latitude (deg)\nb.jpg;151,2;-33,9\nc.JPG;2,3;48,9",
    ],
)
def test_coordinates_are_found_by_their_columns_names(content):
    assert labels_of(read("geolocate", content)) == {"b.jpg": [-33.9, 151.2], "c.JPG": [48.9, 2.3]}


def test_a_few_bad_positions_are_named_and_skipped():
    dataset = read("geolocate", "file,lat,lon\n" + "a b.jpg,35,139\n" * 10 + "b.jpg,139,35\nc.JPG,35,400")
    assert list(labels_of(dataset)) == ["a b.jpg"]
    assert "look swapped, skipped: 1 (images/b.jpg at 139, 35)" in remarks(dataset) and "c.JPG at 35, 400" in remarks(
        dataset
    )


def test_a_table_for_each_split_with_the_pictures_elsewhere():
    text("lists/train.csv", "file,label\nb.jpg,cat\nc.JPG,dog")
    text("lists/val.csv", "file,label\na b.jpg,dog")
    dataset = read_set("classes", "lists", pictures="set")
    assert {split: part.labels.tolist() for split, part in dataset.splits.items()} == {"train": [0, 1], "val": [1]}


def test_a_name_that_fits_two_pictures_is_refused():
    picture("set/more/b.jpg")
    with pytest.raises(UserError, match="could be"):
        read("classify", "file,label\nb.jpg,cat")


def test_exif_positions_equal_the_reference(shared):
    folder = shared / "geo/exif-gps"
    expected = labels_of(read_set("places", folder / "expected.csv", hold_out=False))
    for name in expected:
        text(f"photos/{name}", "").write_bytes((folder / name).read_bytes())
    found = labels_of(read_set("places", "photos", hold_out=False))
    assert len(found) == 10
    np.testing.assert_allclose([found[name] for name in expected], list(expected.values()), atol=1e-5)
