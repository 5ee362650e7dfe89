"""An object gets one label, in every kind of file, and scoring still sees all of them."""

import json
from pathlib import Path

import pytest
import torch
from builders import TINY, coco

import mobilenets


@pytest.fixture(scope="module")
def torn(block_finder, tmp_path_factory):
    """A detector that takes every red block for nearly as blue, and its two kinds of ONNX file."""
    content, folder = torch.load(block_finder.model), tmp_path_factory.mktemp("torn")
    for name, rows in content["tensors"].items():
        if ".scorers." in name:
            rows[1] = rows[0] - 0.05 * name.endswith("bias")
    torch.save(content, folder / "model.pt")
    for name, nms in (("nms", True), ("raw", False)):
        mobilenets.export(folder / "model.pt", out=folder / f"{name}.onnx", nms=nms)
    return folder


@pytest.mark.parametrize("file", ["model.pt", "nms.onnx", "raw.onnx"])
def test_only_the_best_label_is_reported_and_all_are_scored(torn, blocks, file):
    for options, labels in (({}, {"red"}), ({"threshold": 0.005}, {"red"}), ({"classes": "blue"}, set())):
        found = mobilenets.load(torn / file, **options)([blocks / f"val/{n}.png" for n in range(8)])
        assert {box.label for own in found for box in own.detections} == labels
    scores = mobilenets.evaluate(torn / file, data=blocks, save_results="all.json")
    results = json.loads(Path("all.json").read_text())
    assert {row["category_id"] for row in results if row["score"] > scores["threshold"]} == {1, 2}
    assert scores["precision"] > 0.9


def test_a_student_gets_one_label_an_object(torn, blocks):
    counts = mobilenets.distill(teacher=torn / "model.pt", data=blocks, epochs=1, **TINY).metrics["teacher_counts"]
    assert counts["red"] > 50 and not counts["blue"]


def test_a_class_that_may_overlap_keeps_its_boxes(torn, blocks):
    content = torch.load(torn / "model.pt")
    content["heads"]["detect"]["settings"]["may_overlap"] = ["blue"]
    torch.save(content, "both.pt")
    for model in ("both.pt", mobilenets.export("both.pt")["file"]):
        found = mobilenets.load(model)([blocks / f"val/{n}.png" for n in range(8)])
        assert {box.label for own in found for box in own.detections} == {"red", "blue"}


@pytest.mark.parametrize(("shared", "may_overlap"), [(2, []), (4, ["person", "worker"])])
def test_data_that_labels_objects_twice_keeps_both_labels(capsys, shared, may_overlap):
    for split in ("train", "val"):
        others = [(3, [0, 45, 30, 30]), (4, [50, 45, 30, 30])]
        boxes = {
            f"{split}{n}.jpg": [(1, [0, 0, 40, 40]), (2, [2 if n < shared else 50, 0, 40, 40]), *others]
            for n in range(8)
        }
        coco(f"data/{split}", boxes, {1: "person", 2: "worker", 3: "cat", 4: "dog"})
    head = mobilenets.load(mobilenets.detect(data="data", epochs=1, **TINY).model).description.heads["detect"]
    assert ("may get several labels" in capsys.readouterr().err) == bool(may_overlap)
    assert head.one_label and head.may_overlap == may_overlap
