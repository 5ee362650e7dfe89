"""A model keeps its preprocessing, and is never scored on what it was trained on."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import ROOT, TINY, picture, text, voc
from PIL import Image

import mobilenets
from mobilenets import UserError
from mobilenets.datasets import views

ONE_EPOCH = TINY | {"epochs": 1}


def pets(folder, numbers, names=("cat", "dog")):
    for number in numbers:
        picture(f"{folder}/{names[number % len(names)]}/{number}.jpg")
    return folder


def test_evaluate_scores_every_picture_that_was_not_trained_on(capsys):
    result = mobilenets.classify(data=pets("set", range(40)), **ONE_EPOCH)
    held_out = result.metrics["pictures"]
    for model in (result.model, mobilenets.export(result.model)["file"]):
        scores = mobilenets.evaluate(model, data="set")
        assert (scores["split"], scores["pictures"], scores["top1"]) == ("val", held_out, result.metrics["top1"])
        assert mobilenets.evaluate(model, data=pets("new", range(30)))["pictures"] == 30
    for path in Path(pets(shutil.copytree("set", "grown"), range(40, 50))).glob("*/*"):
        path.rename(path.with_stem(f"renamed{path.stem}"))
    assert mobilenets.evaluate(result.model, data="grown")["pictures"] == held_out + 10
    assert mobilenets.evaluate(result.model, data="grown", split="all")["pictures"] == 50


def test_training_pictures_are_kept_out_of_a_named_val_and_never_pass_for_one():
    pets("set/train", range(10))
    pets("set/val", range(4))
    result = mobilenets.classify(data="set", **ONE_EPOCH)
    with pytest.raises(UserError, match="trained on all 10 pictures"):
        mobilenets.evaluate(result.model, data="set/train")
    shutil.copytree("set/train", pets("other/val", range(20, 26)), dirs_exist_ok=True)
    assert mobilenets.evaluate(result.model, data="other")["pictures"] == 6


def test_fine_tuning_holds_out_only_what_the_first_model_never_saw():
    pets("set/train", range(30))
    pets("set/val", range(100, 104))
    first = mobilenets.classify(data="set", **ONE_EPOCH)
    second = mobilenets.classify(
        data=pets(shutil.copytree("set/train", "more"), range(30, 40)), init=first.model, epochs=1
    )
    shown = [int(path.stem.partition("-")[2]) for path in second.predictions.iterdir()]
    assert shown and min(shown) >= 30
    with pytest.raises(UserError, match="trained on all"):
        mobilenets.evaluate(second.model, data="set/train")


def test_classes_that_were_not_scored_are_named_beside_the_score(cli):
    picture("set/rare/1.jpg")
    result = mobilenets.classify(data=pets("set", range(20)), **ONE_EPOCH)
    assert any("Not scored" in remark and "rare" in remark for remark in result.remarks)
    assert "Not scored, since val has no example of them: rare" in cli("evaluate", result.model, "--data", "set")[2]


def test_the_model_keeps_its_crop_and_its_new_names(capsys):
    for path in Path(pets("set/Images", range(20), ("cat", "dog", "pup"))).glob("*/*"):
        voc(f"set/Annotation/{path.parent.name}/{path.stem}", [("x", (10, 10, 50, 40))])
    result = mobilenets.classify(data="set", crop_to_box=True, rename="pup=dog", **ONE_EPOCH)
    scores = mobilenets.evaluate(result.model, data="set")
    assert scores == {key: result.metrics[key] for key in scores} and list(scores["per_class"]) == ["cat", "dog"]
    assert "Annotation/cat" in capsys.readouterr().err.rpartition("Read ")[2]
    mobilenets.evaluate(result.model, data=pets("whole", range(4)))
    assert "used whole, though the model was trained with --crop-to-box" in capsys.readouterr().err


def test_faces_are_cut_by_their_framing_whatever_the_folder_is_called():
    for name in "AB":
        Image.open(picture(f"people/{name}/{name}_0001.png", (250, 250))).save(f"people/{name}/{name}_0002.png")
    text("people/pairs.txt", "A 1 2\nB 1 2\nA 1 B 1\nA 2 B 2")
    pets("lfw-notes", range(8))
    teacher, face = ROOT / "tests/stored/version-1/embed.pt", "people/A/A_0001.png"
    cut, whole = (
        mobilenets.distill(teacher=teacher, data="lfw-notes", pairs_data="people", face_crop=crop, **ONE_EPOCH)
        for crop in (None, False)
    )
    for result, seen in ((cut, Image.open(face).crop((59, 52, 191, 184))), (whole, Image.open(face))):
        assert mobilenets.evaluate(result.model, data="people")["threshold"] == result.metrics["threshold"]
        model = mobilenets.load(result.model)
        np.testing.assert_allclose(model(face).embedding, model(np.asarray(seen)).embedding, atol=2e-3)
    assert cut.metrics["threshold"] != whole.metrics["threshold"]


def test_fine_tuning_keeps_the_resize_rule():
    first = mobilenets.classify(data=pets("set", range(10)), recipe="paper", **ONE_EPOCH)
    assert torch.load(mobilenets.classify(data="set", init=first.model, epochs=1).model)["resize"] == "crop"


@pytest.mark.parametrize(
    ("names", "flip", "mirrored"),
    [("ab", None, True), (("TurnLeft", "turnright"), None, False), (("left", "right"), True, True)],
)
def test_left_and_right_turn_flips_off(names, flip, mirrored, monkeypatch, capsys):
    seen = []
    monkeypatch.setattr(views, "View", lambda *parts, view=views.View: seen.append(view(*parts)) or seen[-1])
    mobilenets.classify(data=pets("set", range(10), names), flip=flip, **ONE_EPOCH)
    assert any(view.mirrored for view in seen) == mirrored != ("not mirrored" in capsys.readouterr().err)
