"""`classify`, `geolocate` and `attributes` from end to end, on tiny models."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import TINY, flags, picture, text
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import average_precision_score

import mobilenets
from mobilenets import UserError
from mobilenets.engine.recipe import Position
from mobilenets.tasks.attributes.scoring import average_precision
from mobilenets.tasks.attributes.trainer import known_loss
from mobilenets.tasks.classification.noisy import tolerant_loss, two_stages
from mobilenets.tasks.evaluator import FINE_TUNED
from mobilenets.tasks.linear.probe import HEAD_ALONE

V1 = "weights/mobilenet_v1_0.25_224"


@pytest.mark.parametrize(
    ("run", "data", "metric", "keys"),
    [
        ("classifier", "kinds", "top1", ["classes"]),
        ("geolocator", "places", "within_200km", ["location", "cells"]),
        ("attributer", "looks", "mean_AP", ["attributes"]),
    ],
)
def test_each_task_learns_and_its_one_file_repeats_the_scores(cli, request, run, data, metric, keys):
    run, data = request.getfixturevalue(run), request.getfixturevalue(data)
    assert run.metrics == json.loads((run.folder / "metrics.json").read_text())
    assert run.metrics[metric] > run.metrics["baseline"][metric] + 0.25
    assert set(re.findall(r'(?:src|href)="(.{5})', run.report.read_text(encoding="utf-8"))) == {"data:"}
    drawn = [Image.open(path) for path in run.predictions.iterdir()]
    assert len(drawn) == 8 and not any(image.getexif() for image in drawn)
    scores = json.loads(cli("evaluate", shutil.copy(run.model, "moved.pt"), "--data", data, "--json")[1])
    assert scores == {key: run.metrics[key] for key in scores} and metric in scores
    assert scores["baseline"]["name"] in cli("evaluate", "moved.pt", "--data", data, "--split", "all")[1]
    line = json.loads(cli("predict", "moved.pt", picture("a.jpg"), "--json")[1])
    assert list(line) == ["image", *keys] and cli("predict", "moved.pt", "a.jpg")[1].startswith("a.jpg: ")


@pytest.mark.parametrize("command", ["classify", "geolocate", "attributes"])
def test_each_demo_runs_without_data_or_downloads(cli, command):
    status, output, notes = cli(command, "--minutes", 0.001)
    assert status == 0 and "from scratch" in notes and "This was a demo" in output


def test_classes_and_cells_come_best_first_and_as_many_as_asked(classifier, geolocator):
    found = mobilenets.load(classifier.model, top=4)(picture("a.jpg")).classes
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    assert sum(one.score for one in found) == pytest.approx(1, abs=1e-3)
    assert len(mobilenets.load(geolocator.model, top=2)("a.jpg").cells) == 2


def test_held_out_photos_in_dropped_cells_still_count(geolocator, places):
    rows = [f"{path},-80,100" for path in sorted(places.glob("pictures/val*"))]
    scores = mobilenets.evaluate(geolocator.model, data=text("val.csv", "\n".join(["file,lat,lon", *rows])))
    assert (scores["pictures"], scores["within_2500km"]) == (len(rows), 0)


def test_fine_tuning_never_ends_below_the_head_alone(classifier, kinds):
    result = mobilenets.classify(data=kinds, init=classifier.model, epochs=1, lr=0.5)
    candidates = result.metrics["candidates"]
    assert result.metrics["chosen"] == HEAD_ALONE and "Val chose" in result.remarks[0]
    assert (
        mobilenets.evaluate(result.model, data=kinds)["top1"]
        == candidates[HEAD_ALONE]["top1"]
        > candidates[FINE_TUNED]["top1"]
    )


def test_the_first_stage_matches_names_and_drops_copies_of_held_out_pictures(kinds, capsys):
    picture("web/STAR/new.jpg")
    picture("web/moon/other.jpg")
    Image.open(next(kinds.glob("val/star/*"))).resize((100, 100)).save("web/STAR/copy.jpg", quality=70)
    mobilenets.classify(data=kinds, pretrain_on="web", epochs=1, **TINY)
    notes = capsys.readouterr().err
    assert "adds 1 picture of" in notes and "left out: 1 (moon)" in notes
    assert re.search(r"duplicate a held-out one, dropped: 1 \(.*copy.jpg", notes)


def test_the_second_stage_has_only_trusted_pictures_and_the_first_tolerates_wrong_labels():
    first, second = (max(two_stages(10, 100, 0, 3, Position(progress, 0), 50)) for progress in (0.1, 0.9))
    assert first >= 10 > second
    logits = torch.tensor([[8.0, 0], [0.0, 0]], requires_grad=True)
    tolerant_loss(logits, torch.tensor([1, 1])).sum().backward()
    assert logits.grad[0].abs().sum() < 0.05 * logits.grad[1].abs().sum()


def test_the_papers_recipe_trains_the_published_classifier(kinds):
    result = mobilenets.classify(data=kinds, recipe="paper", epochs=1, weights="none", width=0.25, resolution=64)
    assert torch.load(result.model)["resize"] == "crop"
    assert (
        mobilenets.profile(result.model)["layers"] == mobilenets.profile(width=0.25, resolution=64, classes=4)["layers"]
    )


def test_known_breeds_start_from_the_pretrained_rows(shared):
    for breed in sorted((shared / "classify/stanford-dogs-mini/Images").iterdir())[::15]:
        shutil.copytree(breed, Path("dogs", breed.name))
    result = mobilenets.classify(data="dogs", weights=shared / V1, epochs=1)
    baseline = result.metrics["baseline"]
    assert (
        baseline["name"] == "the starting classifier" and baseline["top1"] > 0.7 and "flattered" in result.remarks[-1]
    )


def test_imagenet_is_the_pretrained_classifier(shared):
    photo = sorted((shared / "classify/imagenet-sample/images").iterdir())[0]
    assert (
        mobilenets.load("imagenet", weights=shared / "weights/mobilenet_v1_1.0_224")(photo).classes[0].label == "tench"
    )


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 0.7, 1])), min_size=1, max_size=30))
def test_average_precision_equals_scikit_learns(rows):
    truth, scores = (np.array(column) for column in zip(*rows, strict=True))
    expected = pytest.approx(average_precision_score(truth, scores)) if 0 < truth.sum() < len(truth) else None
    assert average_precision(truth, scores.astype(float)) == expected


def test_an_unknown_attribute_is_neither_trained_on_nor_scored(attributer, looks):
    logits = torch.zeros(1, 3, requires_grad=True)
    known_loss(logits, torch.tensor([[1.0, -1, 0]])).backward()
    assert logits.grad.sign().tolist() == [[-1, 0, 1]]
    circle, square, triangle = sorted(looks.glob("pictures/val*"))[:3]
    table = text("val.csv", f"file,round,large,dotted\n{circle},1,0,1\n{square},,0,1\n{triangle},0,0,1")
    scores = mobilenets.evaluate(attributer.model, data=table)
    assert scores["per_attribute"]["round"]["labelled"] == 2 and scores["per_attribute"]["large"]["AP"] is None
    assert (
        scores["per_attribute"]["dotted"]["AP"] is None and scores["mean_AP"] == scores["per_attribute"]["round"]["AP"]
    )


def test_names_stay_text_and_a_damaged_picture_is_named_first(cli):
    odd = ["<b>", "=1+1", "../x"]
    rows = [
        f"{picture(f'set/{split}{n}.jpg').name},{name},{split}"
        for split in ("train", "val")
        for n, name in enumerate(odd)
    ]
    text("set/labels.csv", "\n".join(["file,label,split", *rows, "gone.jpg,<b>,train"]))
    status, output, notes = cli("classify", "--data", "set", "--out", "run", *flags(epochs=1, **TINY))
    report = Path("run/report.html").read_text(encoding="utf-8")
    assert status == 0 and all(name in output for name in odd) and "&lt;b&gt;" in report and "<b>" not in report
    assert "gone.jpg is missing" in notes.partition("Training for")[0]
    assert sorted(path.name for path in Path().iterdir()) == ["run", "set"]


def test_data_for_another_task_or_other_classes_is_refused(classifier, geolocator, kinds):
    picture("pets/cat/1.jpg")
    for call, message in (
        (lambda: mobilenets.evaluate(classifier.model, data="pets"), "no class in common.*circle.*cat"),
        (lambda: mobilenets.evaluate(geolocator.model, data=kinds), "has a position"),
        (lambda: mobilenets.classify(data="pets", **TINY), "at least two"),
    ):
        with pytest.raises(UserError, match=message):
            call()


def test_init_names_the_classes_that_it_drops_and_stops_where_it_would_drop_all(classifier, kinds, capsys):
    mobilenets.classify(data=kinds, init=classifier.model, rename="star=burst", freeze_backbone=True, lr=0.1, epochs=3)
    notes = capsys.readouterr().err
    assert "New classes: burst. Dropped: star." in notes and "--lr, --epochs do nothing here" in notes
    options = {"data": kinds, "init": classifier.model, "rename": "star=a,circle=b,square=c,triangle=d", "epochs": 1}
    with pytest.raises(UserError, match=r"knows none of these classes.*--head"):
        mobilenets.classify(**options)
    assert list(mobilenets.load(mobilenets.classify(**options, head="letters").model).description.heads) == [
        "classify",
        "letters",
    ]


def test_within_one_city_the_picture_still_decides(classifier, places):
    rows = [line.split(",") for line in (places / "photos.csv").read_text().splitlines()[1:]]
    table = "".join(
        f"{places / file},{48.85 + float(lat) / 9000},{2.35 + abs(float(lon)) / 9000},{split}\n"
        for file, lat, lon, split in rows
    )
    scores = mobilenets.geolocate(
        data=text("paris.csv", f"file,lat,lon,split\n{table}"), init=classifier.model, epochs=1
    ).metrics
    assert "sizes alone" not in scores["chosen"] and scores["median_km"] < 0.3 * scores["baseline"]["median_km"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_long_latin_1_and_escaping_names_end_no_run_and_reach_no_terminal(cli):
    root, latin = os.fsdecode(b"donn\xe9es"), os.fsdecode(b"caf\xe9")
    for split in ("train", "val"):
        for folder in (latin, "\x1b[2Jred"):
            for name in ("猫" * 83, latin, "\x1b]0;title\x07"):
                picture(f"{root}/{split}/{folder}/{name}.jpg")
    for arguments in (
        ["classify", "--data", root, "--out", "run", *flags(epochs=1, **TINY)],
        ["predict", "run/model.pt", root, "--draw", "drawn"],
        ["export", "run/model.pt"],
        ["inspect", "--data", root],
    ):
        status, output, notes = cli(*arguments)
        assert status == 0 and "\x1b" not in output + notes and "\x07" not in output + notes, notes
    assert Path("run/report.html").exists() and len(list(Path("drawn").iterdir())) == 12
