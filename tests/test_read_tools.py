"""Labelling tools' own files, tables of boxes and archives, beyond the odd sets."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from builders import coco, entries, everything, labels_of, names, picture, read, read_boxes, remarks, text, voc, yolo

import mobilenets
from mobilenets import UserError


@pytest.fixture(autouse=True)
def pictures(in_scratch_folder, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("a b", "c"):
        picture(f"set/images/{name}.jpg")


def boxes(data="set", **options):
    dataset = read_boxes(data, hold_out=False, **options)
    return {
        entry.path.stem: [
            [dataset.classes[label], *box]
            for label, box in zip(entry.labels, entry.boxes.round(2).tolist(), strict=True)
        ]
        for entry in everything(dataset)
    }


@pytest.mark.parametrize(
    "content",
    [
        "image,label,x,y,w,h\nc.jpg,cat,10,20,30,40",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\ncat,20,40,60,80,c.jpg,200,160",
        "file;class;x_center;y_center;width;height\nc.jpg;cat;0,25;0,5;0,3;0,5",
        "file,x0,y0,x1,y1,class\nc.jpg,10,20,40,60,cat",
        "file,name,x1,y1,x2,y2\nc,cat,10.0,20,4e1,60",
        "c.jpg,100,80,cat,10,20,40,60",
        "UNASSIGNED,gs://bucket/c.jpg,cat,0.1,0.25,0.4,0.25,0.4,0.75,0.1,0.75",
        'file,category,bbox\nc.jpg,cat,"(10, 20, 30, 40)"',
    ],
)
def test_forms_of_a_table_of_boxes(content):
    text("set/boxes.csv", content)
    assert boxes() == {"c": [["cat", 10, 20, 40, 60]]}


def test_a_bbox_cell_of_corners_is_noticed_and_an_odd_cell_is_named():
    text("set/boxes.csv", 'file,bbox\nc.jpg,"[60, 50, 90, 70]"\na b.jpg,')
    assert boxes() == {"a b": [], "c": [["object", 60, 50, 90, 70]]} and "taken so" in remarks(read_boxes("set"))
    text("set/boxes.csv", "file,class,xmin,ymin,xmax,ymax\n\nc.jpg,cat,10,20,4O,60")
    with pytest.raises(UserError, match=r"xmax .* '4O' in line 3"):
        boxes()


def test_pictures_without_a_row_are_named_or_taken_as_background():
    text("set/boxes.csv", "file,class,xmin,ymin,xmax,ymax\nc.jpg,cat,10,20,40,60")
    assert "do not list, left out: 1 (images/a b.jpg)" in remarks(read_boxes("set"))
    assert boxes(unlabelled="background")["a b"] == []


def region(kind, **value):
    return {
        "id": str(value),
        "type": kind,
        "original_width": 100,
        "original_height": 80,
        "value": {kind: ["cat"]} | value,
    }


def test_label_studio_json():
    turned = region("rectanglelabels", x=50, y=25, width=30, height=25, rotation=90)
    outline = region("polygonlabels", points=[[10, 25], [40, 25], [20, 75]])
    given_up = {"result": [region("rectanglelabels", x=0, y=0, width=9, height=9)], "was_cancelled": True}
    tasks = [
        {
            "data": {"image": "/data/upload/3/0a1b2c3d-a_b.jpg"},
            "annotations": [{"result": [turned, outline]}, given_up],
        },
        {"data": {"img": "/data/local-files/?d=my%20set/images/c.jpg"}, "annotations": [], "predictions": [given_up]},
    ]
    text("set/export.json", "\ufeff" + json.dumps(tasks))
    assert boxes(unlabelled="skip") == {"a b": [["cat", 30, 20, 50, 50], ["cat", 10, 20, 40, 60]]}
    short = {
        "image": "s3://x/c.jpg",
        "annotation_id": 1,
        "label": [turned["value"] | {"original_width": 100, "original_height": 80}],
    }
    text("set/export.json", json.dumps([short]))
    assert boxes() == {"c": [["cat", 30, 20, 50, 50]]}


def test_tags_and_choices_are_classes():
    choices = [
        {"data": {"image": f"{name}.jpg"}, "annotations": [{"result": [{"value": {"choices": [label]}}]}]}
        for name, label in (("a b", "x"), ("c", "y"))
    ]
    text("set/export.json", json.dumps(choices))
    tags = '<image name="a b.jpg"><tag label="x"/></image><image name="c.jpg"><tag label="y"/></image>'
    text("set/annotations.xml", f"<annotations>{tags}</annotations>")
    for format in ("cvat", "label-studio", None):
        assert labels_of(read("classes", "set", hold_out=False, data_format=format)) == {"a b.jpg": 0, "c.jpg": 1}


def test_cvats_shapes_subsets_and_tracks():
    shapes = """<ellipse label="e" cx="50" cy="40" rx="20" ry="10" rotation="90"/><points label="p" points="1,1"/>
        <polygon label="p" points="10,20;40,30;20,60"/>
        <mask label="m" rle="0, 4" left="5" top="6" width="7" height="8"/>"""
    track = """<track label="t"><box frame="3" outside="0" xtl="1" ytl="2" xbr="9" ybr="8"/>
        <box frame="4" outside="1"/></track>"""
    picture("set/images/frame_000003.PNG")
    text(
        "set/annotations.xml",
        f'<annotations><image name="c.jpg" subset="Validation">{shapes}</image>{track}</annotations>',
    )
    assert boxes() == {
        "c": [["e", 40, 20, 60, 60], ["p", 10, 20, 40, 60], ["m", 5, 6, 12, 14]],
        "frame_000003": [["t", 1, 2, 9, 8]],
    }
    assert names(read_boxes("set"), "val") == ["c.jpg"] and "passed over: 1 (points)" in remarks(read_boxes("set"))


def test_labelmes_circles_and_groups():
    shapes = [{"label": "o", "shape_type": "circle", "points": [[50, 40], [53, 44]]}]
    shapes += [
        {"label": "g", "shape_type": "polygon", "group_id": 1, "points": [[x, 5], [x + 5, 5], [x, 9]]} for x in (0, 20)
    ]
    text("set/labels/1.json", json.dumps({"imagePath": "..\\images\\c.jpg", "shapes": shapes}))
    assert boxes(unlabelled="skip") == {"c": [["o", 45, 35, 55, 45], ["g", 0, 5, 25, 9]]}


def test_kittis_dont_care_is_no_class_and_no_background():
    rest = "0 0 0 0 0 0 0"
    text("set/labels/c.txt", f"Car 0.00 0 -1.5 10 20 40 60 {rest}\nDontCare -1 -1 -10 50 5 60 15 {rest}\n")
    (only,) = everything(dataset := read_boxes("set", "skip"))
    assert dataset.classes == ["Car"] and only.counted.tolist() == [True, False]


@pytest.mark.parametrize(
    "outline", [[[10, 20, 40, 20, 40, 60]], {"size": [80, 100], "counts": [820, *[40, 40] * 29, 40, 4820]}]
)
@pytest.mark.parametrize("empty", [[], None, [0, 0, 0, 0]])
def test_coco_with_an_empty_bbox(outline, empty):
    coco("set", {"images/c.jpg": [(1, [0, 0, 0, 0], {"bbox": empty, "segmentation": outline})]})
    assert boxes() == {"c": [["cat", 10, 20, 40, 60]]}


def test_shares_written_as_pixels_stop_the_run():
    coco("set", {"images/c.jpg": [(1, [0.1, 0.2, 0.3, 0.4])]})
    with pytest.raises(UserError, match=r"under a pixel.*Multiply"):
        boxes()


def test_one_fraction_or_zero_does_not_shift_a_voc_set():
    for number, left in enumerate((1, 1, 11, 11.5, 0)):
        picture(f"voc/{number}.jpg")
        voc(f"voc/{number}.xml", [("cat", (left, 21, 40, 60))])
    assert [own[0][1:3] for own in boxes("voc").values()] == [[0, 20], [0, 20], [10, 20], [11.5, 21], [0, 21]]


def test_data_yaml_without_names_still_gives_the_splits():
    yolo("yolo", {"a": 2, "b": 1}, "0 0.5 0.5 0.2 0.25 0.9 7", "train: a/images\nval: b/images\nnc: 1")
    dataset = read_boxes("yolo")
    assert dataset.classes == ["0"] and [entry.path.parts[-3] for entry in entries(dataset, "val")] == ["b"]
    np.testing.assert_allclose(everything(dataset)[0].boxes, [[40, 30, 60, 50]])


def test_takeouts_cut_numbered_and_edited_names():
    long = "Screenshot_2024-01-01-10-10-10-123_com.example.gallery"
    photos = {
        "IMG.jpg": "IMG.jpg.supplemental-met",
        "IMG(1).jpg": "IMG.jpg.supplemental-metadata(1)",
        f"{long[:47]}.jpg": long[:46],
    }
    for number, (name, sidecar) in enumerate(photos.items(), start=1):
        picture(f"out/{name}")
        about = {
            "title": f"{long}.jpg" if number == 3 else "IMG.jpg",
            "geoData": {},
            "geoDataExif": {"latitude": number, "longitude": 5},
        }
        text(f"out/{sidecar}.json", json.dumps(about))
    picture("out/IMG-edited.jpg")
    found = {name: lat for name, (lat, _) in labels_of(read("places", "out", hold_out=False)).items()}
    assert found == dict(zip([*photos, "IMG-edited.jpg"], [1, 2, 3, 1], strict=True))


def archive(entries):
    with zipfile.ZipFile("set.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in entries.items():
            file.writestr(name, content)
    return "set.zip"


def test_an_archive_is_unpacked_again_only_when_it_changes():
    photo = Path("set/images/c.jpg").read_bytes()
    first = read("classes", archive({"pets\\cat\\1.jpg": photo, "__MACOSX/pets/._1.jpg": ""}))
    assert first.classes == ["cat"] and read("classes", "set.zip").root == first.root and "set.zip" in first.headline()
    assert read("classes", archive({"dog/1.jpg": photo})).classes == ["dog"]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"../a.jpg": ""}, "leads outside"),
        ({"/a.jpg": ""}, "leads outside"),
        ({"a": bytes(120 << 20)}, "The limits are"),
    ],
    ids=["parent", "absolute", "growth"],
)
def test_an_archive_past_its_limits_is_refused(entries, message):
    with pytest.raises(UserError, match=message):
        read("classes", archive(entries))
    assert not [path for path in Path("cache").rglob("*") if path.is_file()]


def test_open_images_names_in_either_order_and_case():
    picture("set/a1.jpg")
    text("set/train-annotations-bbox.csv", "ImageID,LabelName,XMin,XMax,YMin,YMax\na1,/m/01,0.1,0.5,0.1,0.5")
    text("set/class-descriptions.csv", "Cat;/M/01\nDog;/M/02\n")
    assert read_boxes("set").classes == ["Cat"]


def test_model_makers_unknown_split_words_are_no_reason_to_drop_the_column():
    rows = [
        f"{split},{picture(f'set/{n}.jpg').name},cat,0.1,0.1,,,0.5,0.5,,"
        for n, split in enumerate(["TEST", "fit", "fit"])
    ]
    with pytest.raises(UserError, match="'fit' in line 2"):
        read_boxes(text("set/labels.csv", "\n".join(rows)))


def test_a_footer_leaves_a_one_hot_table_one_hot():
    rows = [f"{picture(f'set/{n}.jpg').name},{n % 2},{1 - n % 2}" for n in range(4)]
    text("set/_classes.csv", "\n".join(["filename,cat,dog", *rows, "exported today"]))
    assert mobilenets.inspect(data="set")["task"] == "classify"
