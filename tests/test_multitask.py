"""Several heads on one backbone: trained together, added later, picked, and nested."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from builders import SMALL, TINY, exif, flags, text
from PIL import Image

import mobilenets
from mobilenets import UserError
from mobilenets.tasks.multitask.balance import balanced


def test_heads_learn_together_from_their_own_data(kinds, looks, attributer):
    shutil.copytree(kinds, "project/kinds")
    heads = f"""epochs = 8
        [heads.kind]
        task = "classify"
        data = "kinds"
        flip = false
        [heads.looks]
        teacher = '{attributer.model}'
        data = '{looks}'"""
    result = mobilenets.multitask(text("project/tasks.toml", heads), **SMALL)
    kind, taught = result.metrics["heads"].values()
    assert kind["top1"] > 0.45 and taught["mean_AP"] > taught["baseline"]["mean_AP"] + 0.15 and "teacher" in taught
    scores = mobilenets.evaluate(result.model, data="project/tasks.toml")["heads"]
    assert (scores["kind"]["top1"], scores["looks"]["mean_AP"]) == (kind["top1"], taught["mean_AP"])
    assert list(mobilenets.evaluate(result.model, data=kinds)["heads"]) == ["kind"]
    assert "looks: Attributes" in result.report.read_text("utf-8") and len(list(result.predictions.iterdir())) == 16


def test_the_demo_trains_three_heads(cli):
    status, output, _ = cli("multitask", *flags(minutes=0.001, **TINY))
    assert status == 0 and all(f"Head {name}" in output for name in ("shapes", "kind", "looks"))


def test_a_head_with_a_thousand_times_the_loss_gets_no_more_say():
    maps = [torch.ones(2, 3, 4, 4, requires_grad=True) for _ in range(2)]
    first, second = balanced([{32: part} for part in maps])
    (first[32].sum() + 1000 * second[32].sum()).backward()
    torch.testing.assert_close(maps[0].grad, maps[1].grad)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("epochs = 3", "a table for each head"),
        ('[heads.a]\ntask = "segment"\ndata = "x"', r"\[heads.a\].*or a task"),
        ('[heads.a]\ntask = "classify"', "needs data"),
        ('[heads.a]\ntask = "classify"\ndata = "x"\nresolution = 96', "top of the file"),
        ('[heads.a]\ntask = "classify"\ndata = "x"\nframework = "ssd300"', "unknown option"),
        ('[heads."../a"]\ntask = "classify"\ndata = "x"', "letters, digits"),
    ],
)
def test_a_mistake_in_the_file_is_named(content, message):
    with pytest.raises(UserError, match=message):
        mobilenets.multitask(text("tasks.toml", content))


def test_a_heads_teacher_is_never_overwritten(attributer, looks):
    shutil.copy(attributer.model, "big.pt")
    with pytest.raises(UserError, match="is an input"):
        mobilenets.multitask(
            text("a.toml", f"[heads.a]\nteacher = 'big.pt'\ndata = '{looks}'"), save="big.pt", overwrite=True
        )


def test_added_heads_leave_the_first_exactly_as_it_was(trained, every_head, shapes):
    photo = shapes / "val/val0001.jpg"
    before, after = (mobilenets.load(model, threshold=0.01)(photo) for model in (trained.model, every_head[0]))
    assert list(after.as_dict()["heads"]) == ["detect", "classify", "geolocate", "attributes"]
    assert after.detections == before.detections != []


def test_a_frozen_backbone_needs_no_loop(trained, kinds, capsys):
    result = mobilenets.classify(data=kinds, init=trained.model, head="kind", freeze_backbone=True)
    assert "Training for" not in capsys.readouterr().err and result.metrics["top1"] > 0.5
    with pytest.raises(UserError, match="has learnt something"):
        mobilenets.classify(data=kinds, freeze_backbone=True, **TINY)


def test_one_file_holds_all_heads_and_those_not_picked_cost_nothing(cli, every_head, shapes):
    model, photo = every_head[0], shapes / "val/val0001.jpg"
    mobilenets.export(model, out="all.onnx")
    mobilenets.export(model, out="one.onnx", heads=["classify"])
    assert [output.name for output in onnx.load("one.onnx").graph.output] == ["scores"]
    assert mobilenets.profile(model, heads=["classify"])["mult_adds"] < mobilenets.profile(model)["mult_adds"]
    for file in (model, "all.onnx"):
        line = json.loads(cli("predict", file, photo, "--json", "--heads", "classify,detect")[1])
        assert list(line["heads"]) == ["detect", "classify"]
        assert (
            mobilenets.load(file, heads=["classify"])(photo).classes[0].label
            == mobilenets.load("one.onnx")(photo).classes[0].label
        )
        assert "Its heads" in cli("predict", file, photo, "--heads", "nose")[2]


def test_a_second_model_sees_each_box_of_its_class(cli, onnx_detector, classifier, shapes):
    upright = Image.open(shapes / "val/val0001.jpg")
    upright.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif(6))
    label = mobilenets.load(onnx_detector)(upright).detections[0].label
    status, output, _ = cli(
        "predict", onnx_detector, "turned.png", "--on-boxes", f"{label}={classifier.model}", "--json", "--draw", "drawn"
    )
    assert status == 0 and Path("drawn/turned.jpg").exists()
    for found in json.loads(output)["detections"]:
        assert ("classes" in found) == (found["label"] == label)
        if "classes" in found:
            alone = mobilenets.load(classifier.model)(upright.crop(found["box"])).classes
            assert found["classes"][0]["score"] == pytest.approx(alone[0].score, abs=0.02)
    assert "CLASS=MODEL" in cli("predict", onnx_detector, "turned.png", "--on-boxes", "dog=a.pt")[2]


def test_a_second_detectors_boxes_are_in_the_whole_pictures_pixels(onnx_detector, shapes):
    nested = mobilenets.load(onnx_detector, on_boxes={"*": onnx_detector})([*shapes.glob("val/*.jpg")])
    pairs = [(outer.box, inner.box) for one in nested for outer in one.detections for inner in outer.inside.detections]
    assert pairs and all((np.subtract(inner, outer) * [1, 1, -1, -1] > -0.02).all() for outer, inner in pairs)
