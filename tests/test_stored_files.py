"""Files written by earlier releases must open, whole, for good. Never regenerate those in stored/."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import ROOT, leaves

import mobilenets

VERSION_1 = ROOT / "tests/stored/version-1"
VERSION_2 = ROOT / "tests/stored/version-2"
VERSION_3 = ROOT / "tests/stored/version-3"
VERSION_4 = ROOT / "tests/stored/version-4"
VERSION_5 = ROOT / "tests/stored/version-5"


def assert_among(expected, found):
    assert len(expected) == 3
    for row in expected:  # in any order, since close scores may swap on another processor
        assert any(
            one.label == row["label"]
            and abs(one.score - row["score"]) < 1e-3
            and np.allclose(one.box, row["box"], atol=0.1)
            for one in found
        )


@pytest.mark.parametrize("framework", ["anchorfree", "ssd300", "frcnn300"])
def test_a_version_1_model_gives_the_detections_it_gave(framework):
    expected = json.loads((VERSION_1 / "detections.json").read_text())[framework]
    found = mobilenets.load(VERSION_1 / f"{framework}.pt", threshold=0)(VERSION_1 / "photo.png").detections[:10]
    assert_among(expected, found)


def test_a_version_1_run_resumes(capsys):
    shutil.copytree(VERSION_1, "stored")
    assert mobilenets.detect(out="stored/run", resume=True).model.exists()
    assert "Resuming at step 2 (50%)" in capsys.readouterr().err


@pytest.mark.parametrize(("command", "run"), [("classify", "clips-run"), ("multitask", "multitask-run")])
def test_a_version_1_run_resumes_on_its_own_split_and_says_that_a_new_one_would_differ(cli, command, run):
    shutil.copytree(VERSION_1, "stored")
    for _ in range(2):  # the second time from the state that this release wrote
        status, _, notes = cli(command, "--out", f"stored/{run}", "--resume")
        assert status == 0 and "Resuming at step" in notes and "would split it differently" in notes


def test_a_version_1_model_is_scored_on_what_its_release_held_out(cli):
    _, output, notes = cli("evaluate", VERSION_1 / "clips.pt", "--data", VERSION_1 / "clips", "--json")
    assert json.loads(output)["pictures"] == 5 and "would split it differently" in notes


@pytest.mark.parametrize("file", ["classify.pt", "geolocate.pt", "attributes.pt", "embed.pt", "classify.onnx"])
def test_a_version_1_model_of_each_task_gives_the_answers_it_gave(file):
    expected = json.loads((VERSION_1 / "answers.json").read_text())[Path(file).stem]
    found = mobilenets.load(VERSION_1 / file)(VERSION_1 / "photo.png").parts()
    assert leaves(found) == pytest.approx(leaves(expected), abs=1e-3)


@pytest.mark.parametrize("file", ["model.pt", "model.onnx"])
def test_a_version_2_model_gives_the_answers_it_gave_and_knows_its_training(file):
    expected = json.loads((VERSION_2 / "answers.json").read_text())
    found = mobilenets.load(VERSION_2 / file, threshold=0)(VERSION_1 / "photo.png").parts()["heads"]
    assert leaves(found["kind"]) == pytest.approx(leaves(expected), abs=1e-3) and found["boxes"]["detections"]
    scores = mobilenets.evaluate(VERSION_2 / file, data=VERSION_1 / "clips", head="kind")
    assert (scores["pictures"], list(scores["per_class"])) == (10, ["first", "b"])


@pytest.mark.parametrize(("command", "run"), [("classify", "run"), ("multitask", "multitask-run")])
def test_a_version_2_run_resumes(cli, command, run):
    shutil.copytree(VERSION_2.parent, "stored")
    status, _, notes = cli(command, "--out", f"stored/version-2/{run}", "--resume")
    assert status == 0 and "Resuming at step 2" in notes and "split it differently" not in notes


@pytest.mark.parametrize("file", ["model.pt", "model.onnx"])
def test_a_version_3_model_keeps_its_shape_its_tiles_and_its_answers(file):
    model = mobilenets.load(VERSION_3 / file, threshold=0)
    head, found = model.description.heads["detect"], model(VERSION_1 / "photo.png").detections[:10]
    assert model.description.size == (48, 32) and head.tiles and head.one_label
    assert_among(json.loads((VERSION_3 / "detections.json").read_text()), found)


def test_a_version_3_run_resumes(cli):
    shutil.copytree(VERSION_3.parent, "stored")
    status, _, notes = cli("detect", "--out", "stored/version-3/run", "--resume")
    assert status == 0 and "Resuming at step 2" in notes and "tiles of 48x32" in notes


def test_a_version_4_model_gives_the_detections_it_gave():
    found = mobilenets.load(VERSION_4 / "model.pt", threshold=0)(VERSION_1 / "photo.png").detections[:10]
    assert_among(json.loads((VERSION_4 / "detections.json").read_text()), found)


@pytest.mark.parametrize("file", ["model.pt", "model.onnx", "model-int8.onnx"])
def test_a_version_5_model_gives_the_answers_it_gave_without_antialiasing(file):
    model, expected = mobilenets.load(VERSION_5 / file), json.loads((VERSION_5 / "answers.json").read_text())[file]
    assert not model.description.antialias
    assert leaves(model(VERSION_1 / "photo.png").parts()) == pytest.approx(leaves(expected), abs=1e-3)


@pytest.mark.parametrize(("command", "version", "antialias"), [("detect", 4, True), ("classify", 5, False)])
def test_a_run_resumes_with_the_resizing_that_it_began_with(cli, command, version, antialias):
    shutil.copytree(VERSION_5.parent, "stored")
    status, _, notes = cli(command, "--out", f"stored/version-{version}/run", "--resume")
    assert status == 0 and "Resuming at step 2" in notes
    assert mobilenets.load(f"stored/version-{version}/run/model.pt").description.antialias == antialias


def test_a_version_1_detector_is_fine_tuned_with_its_own_layers():
    before = torch.load(VERSION_1 / "anchorfree.pt")["tensors"]
    tuned = mobilenets.detect(init=VERSION_1 / "anchorfree.pt", data=VERSION_1 / "data", epochs=1, lr=1e-9).model
    after, name = torch.load(tuned)["tensors"], "head_modules._detect.locators.0.weight"
    assert after.keys() == before.keys()
    torch.testing.assert_close(after[name], before[name])
