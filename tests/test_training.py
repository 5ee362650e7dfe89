"""`detect` from end to end, on tiny models."""

import csv
import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest
import torch
from builders import TINY, coco, flags, picture, text, yolo

import mobilenets
from mobilenets import UserError
from mobilenets.tasks.detection import TASK
from mobilenets.tasks.detection.coco_map import NUMBERS
from mobilenets.tasks.detection.targets import DetectionTargets


def test_the_default_detector_learns_and_leaves_a_whole_run_folder(trained):
    metrics = json.loads((trained.folder / "metrics.json").read_text())
    assert metrics == trained.metrics and set(NUMBERS) < metrics.keys() and metrics["split"] == "val"
    assert metrics["AP50"] > 0.3 > 3 * metrics["baseline"]["AP50"]
    assert metrics["test"]["split"] == "test" and metrics["test"]["threshold"] == metrics["threshold"]
    history = list(csv.DictReader((trained.folder / "history.csv").read_text().splitlines()))
    assert float(history[-1]["epoch"]) == 90 and float(history[-1]["loss"]) < float(history[0]["loss"])
    assert tomllib.loads((trained.folder / "config.toml").read_text())["epochs"] == 90
    assert len(list(trained.predictions.glob("*.jpg"))) == 8
    links = re.findall(r'(?:src|href)="(.{5})', trained.report.read_text(encoding="utf-8"))
    assert links == ["data:"] * 17


@pytest.mark.parametrize(
    ("framework", "options"), [("ssd300", {"epochs": 20}), ("frcnn300", {"epochs": 8, "proposals": 20})]
)
def test_the_papers_detectors_learn(framework, options, blocks, block_finder):
    result = mobilenets.detect(data=blocks, framework=framework, init=block_finder.model, resolution=128, **options)
    assert result.metrics["AP50"] > 0.75
    assert mobilenets.evaluate(result.model, data=blocks)["AP"] == pytest.approx(result.metrics["AP"], abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"framework": "ssd300", "recipe": "paper"},
        {"framework": "ssd300", "batch_size": 1, "precision": "float32"},
        {"framework": "frcnn600", "resolution": None, "proposals": 5, "batch_size": 1},
        {"resolution": 33, "flip": False, "colour": False, "epochs": None, "minutes": 0.001},
    ],
)
def test_a_set_smaller_than_a_batch_with_empty_pictures_trains(options):
    yolo("set", {"train": 3, "valid": 1})
    for number in (0, 1):
        text(f"set/train/labels/{number}.txt", "")
    result = mobilenets.detect(data="set", **TINY | {"epochs": 1} | options)
    losses = [float(row["loss"]) for row in csv.DictReader((result.folder / "history.csv").read_text().splitlines())]
    assert min(losses) > 0 and result.metrics["pictures"] == 1 and result.model == Path("runs/detect/model.pt")
    assert all(tensor.isfinite().all() for tensor in torch.load(result.model)["tensors"].values())


def test_the_demo_says_what_it_is_and_where_its_files_are(cli, monkeypatch, shapes):
    monkeypatch.setitem(vars(TASK), "write_demo", lambda root: shutil.copytree(shapes, root))
    status, output, notes = cli("detect", "--framework", "ssd300", "--epochs", 1, "--resolution", 64)
    assert status == 0 and "width 0.25" in notes and "from scratch" in notes and "left" in notes
    assert "--data FOLDER" in output and "COCO mAP" in output
    for name in ("model.pt", "report.html", "predictions"):
        assert str(Path("runs/detect", name)) in output and Path("runs/detect", name).exists()
    assert mobilenets.detect(init="runs/detect/model.pt", epochs=1).metrics["demo"]


def test_the_default_length_is_announced(capsys, monkeypatch):
    monkeypatch.setattr("mobilenets.engine.recipe.Recipe.passes", lambda _, pictures: pictures + 1)
    mobilenets.detect(data=yolo("set", {"train": 2, "valid": 1}), **TINY)
    assert "Training for 3 epochs on 2 pictures" in capsys.readouterr().err


def test_damaged_pictures_are_named_before_training(capsys):
    yolo("set", {"train": 3, "valid": 2})
    for path in (picture("set/train/images/0.jpg", (400, 400)), picture("set/valid/images/1.jpg", (400, 400))):
        path.write_bytes(path.read_bytes()[:2000])
    assert mobilenets.detect(data="set", epochs=1, **TINY).metrics["pictures"] == 1
    before_training = capsys.readouterr().err.partition("Training for 1 epoch on 2 pictures")[0]
    assert "0.jpg cannot be read" in before_training and "1.jpg cannot be read" in before_training
    assert "Skipped" in before_training and "truncated" in mobilenets.inspect(data="set")["findings"][0]


def test_a_loss_that_is_not_finite_stops_the_run_and_names_its_pictures(monkeypatch):
    monkeypatch.setattr(
        DetectionTargets, "losses", lambda *_: {"class": torch.tensor(float("nan"), requires_grad=True)}
    )
    with pytest.raises(UserError, match=r"not finite at step 1, on these pictures: .*0\.jpg"):
        mobilenets.detect(data=yolo("set", {"train": 1, "valid": 1}), epochs=1, **TINY)
    assert not Path("runs/detect/model.pt").exists()


def test_class_names_stay_text(cli):
    odd = {1: "<b>", 2: "=1+1", 3: "../x", 4: "$\\nope$ [/red] 猫"}
    for split in ("train", "valid"):
        coco(f"set/{split}", {"a.jpg": [(number, [10 * number, 10, 30, 30]) for number in odd]}, odd)
    status, output, _ = cli("detect", "--data", "set", "--out", "run", *flags(epochs=1, **TINY))
    report = Path("run/report.html").read_text(encoding="utf-8")
    assert status == 0 and all(name in output for name in odd.values())
    assert "&lt;b&gt;" in report and "<b>" not in report and "=1+1" not in Path("run/history.csv").read_text()
    assert sorted(path.name for path in Path().iterdir()) == ["run", "set"]


def test_init_fine_tunes_on_new_classes(trained, shapes, capsys):
    shutil.copytree(shapes, "set")
    for path in Path("set").glob("*/*.json"):
        path.write_text(path.read_text().replace("star", "burst"))
    result = mobilenets.detect(data="set", init=trained.model, epochs=3)
    assert "New classes: burst. Dropped: star." in capsys.readouterr().err
    assert "burst" in result.metrics["per_class"] and result.metrics["AP50"] > 0.5 * trained.metrics["AP50"]


def test_a_new_head_leaves_the_old_one_exactly_as_it_was(trained, shapes):
    data = yolo("set", {"train": 2, "valid": 1})
    result = mobilenets.detect(data=data, init=trained.model, head="train", framework="ssd300", epochs=2)
    photo = shapes / "val/val0001.jpg"
    before, after = (mobilenets.load(model)(photo).as_dict() for model in (trained.model, result.model))
    assert list(after["heads"]) == ["detect", "train"]
    assert after["heads"]["detect"]["detections"] == before["detections"] != []
    assert list(mobilenets.evaluate(result.model, data=data)["heads"]) == ["train"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "trained on real data.*--data"), ({"data": "set", "backbone": "v2"}, "Leave out --backbone")],
)
def test_init_refuses_the_demo_set_and_another_backbone(trained, options, message):
    with pytest.raises(UserError, match=message):
        mobilenets.detect(init=trained.model, **options)


@pytest.mark.parametrize("width", [0.25, 0.125])
def test_training_from_googles_weights(shared, shapes, width):
    weights = shared / "weights/mobilenet_v1_0.25_224"
    result = mobilenets.detect(data=shapes, weights=weights, width=width, resolution=64, epochs=1)
    backbone = torch.load(result.model)["backbone"]
    assert (backbone["name"], backbone["width"], backbone["same_padding"]) == ("v1", width, True)
