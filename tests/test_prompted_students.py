"""Students of teachers that read names or learn from examples, and how such a teacher adapts to the data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from builders import SMALL, TINY, picture, text
from tiny_teachers import tiny_teacher

import mobilenets
from mobilenets import UserError
from mobilenets.inference.description import HeadDescription
from mobilenets.inference.overlaps import Boxes
from mobilenets.tasks.distillation.census import Census, Label
from mobilenets.teachers.propagation import at_the_gap, propagated, unbiased
from mobilenets.teachers.readout import Readout, best_penalty, trust_in
from mobilenets.teachers.thresholds import class_thresholds, sure_and_doubtful

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture
def tiny():
    pytest.importorskip("transformers")
    return lambda family: tiny_teacher(family, family) and family


@pytest.fixture
def loose(tints):
    """The training pictures without their folders, and two examples of each class."""
    for file in tints.glob("train/*/*.png"):
        shutil.copy(file, picture(f"loose/{file.parent.name}{file.name}"))
        if int(file.stem) < 2:
            shutil.copy(file, picture(f"few/{file.parent.name}/{file.name}"))
    return "loose"


def clusters(sizes, spread=0.1):
    generator = torch.Generator().manual_seed(0)
    centres, labels = torch.eye(len(sizes), 32), torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    return centres, centres[labels] + spread * torch.randn(len(labels), 32, generator=generator), labels


def accuracy(readout, features, labels):
    return (readout(features).argmax(1) == labels).float().mean()


def adapted(names, features):
    return propagated(unbiased(names, features), features, features[:0], torch.zeros(0, len(names.bias)))


def test_unlabelled_pictures_mend_names_that_are_a_little_off():
    centres, features, labels = clusters([150] * 4)
    noise = torch.randn(centres.shape, generator=torch.Generator().manual_seed(1))
    names = Readout(2 * centres + 1.2 * noise * (centres.sum(0) == 0), torch.tensor([1.0, 0, 0, 0]))
    assert accuracy(names, features, labels) < 0.9 < 0.97 < accuracy(adapted(names, features), features, labels)


@pytest.mark.parametrize("sizes", [[300, 6, 6, 6], [100, 100, 0, 0]])
def test_a_common_class_is_not_split_and_an_absent_one_is_not_invented(sizes):
    centres, features, labels = clusters(sizes)
    assert accuracy(adapted(Readout.of(8 * centres), features), features, labels) > 0.99


def test_names_are_trusted_as_far_as_they_help_and_noise_is_not_learnt():
    centres, features, labels = clusters([20] * 4)
    trusts = [trust_in(Readout.of(8 * own), features, labels, F.cross_entropy) for own in (centres, centres.roll(1, 0))]
    assert trusts == [0.5, 0]
    shuffled = labels[torch.randperm(80, generator=torch.Generator().manual_seed(0))]
    sound, noise = (best_penalty(Readout.of(0 * centres), features, own, F.cross_entropy) for own in (labels, shuffled))
    assert sound < 0.1 < 1 < noise


def test_a_yes_or_no_threshold_rises_to_the_gap_and_never_falls():
    _, features, labels = clusters([30, 70])
    names = Readout(4 * torch.eye(1, 32).repeat(2, 1), torch.tensor([3.0, -9]))
    answers = at_the_gap(names, features)(features) > 0
    assert (answers[:, 0] == (labels == 0)).all() and not answers[:, 1].any()


def test_each_class_gets_a_threshold_for_its_own_scores():
    """One class is loud, one quiet and in few pictures, and one absent."""
    rows = [[0.6, 0.17 if number < 8 else 0.01, 0.02] for number in range(40)]
    answers = [Boxes(np.zeros((3, 4)), np.array(row), np.arange(3)) for row in rows]
    head = HeadDescription("detect", list("abc"), 0.1)
    loud, quiet, absent = class_thresholds(answers, head)
    assert 0.17 < loud < 0.6 and 0.05 < quiet < 0.17 and absent > 0.02
    assert class_thresholds(answers[:3], head).tolist() == [0.1] * 3


def test_an_object_gets_one_label_and_doubtful_boxes_are_kept_apart():
    rows = {
        "object": ([0, 0, 50, 50], 0.2, 1),
        "its other name": ([0, 0, 50, 49], 0.5, 0),
        "a strong part": ([5, 5, 20, 20], 0.15, 1),
        "a weak part": ([25, 25, 40, 40], 0.07, 1),
        "weak": ([60, 0, 90, 30], 0.3, 0),
        "faint": ([60, 60, 90, 90], 0.1, 0),
    }
    sure, doubtful = sure_and_doubtful(Boxes(*map(np.array, zip(*rows.values(), strict=True))), np.array([0.4, 0.1]))
    assert sure.scores.tolist() == [0.2] and doubtful.scores.tolist() == [0.15, 0.3]


def test_a_class_that_is_hardly_found_is_named():
    head = HeadDescription("detect", ["common", "rare", "absent", "faint"])
    labels = [Label(0, 0.6, "")] * 50 + [Label(1, 0.6, "")] + [Label(3, 0.06, "")] * 50
    census = Census.of(head, labels, 100, "picture")
    census.thresholds = dict.fromkeys(head.classes, 0.05)
    assert ": rare (1), absent (0), faint (50)." in census.warnings()[0]


@pytest.mark.parametrize("family", ["siglip", "dino"])
def test_a_few_examples_make_a_student_and_agreement_is_not_called_accuracy(tiny, family, loose, tints, cli):
    result = mobilenets.distill(teacher=tiny(family), examples="few", data=loose, epochs=8, colour=False, **SMALL)
    scores, page = result.metrics, result.report.read_text()
    assert mobilenets.evaluate(result.model, data=tints)["top1"] > 0.95
    assert scores["top1"] is None and scores["agreement"] > 0.9 and "accuracy" not in page
    assert min(scores["teacher_counts"].values()) > 15 and "least sure" in page and "The teacher&#39;s red" in page
    assert not any("aids" in name for name in torch.load(result.model)["tensors"])


def test_names_alone_make_a_classifier_or_attributes_and_labels_only_score(tiny, tints):
    options = {"teacher": tiny("siglip"), "classes": "red,green,blue=<b>sky", "epochs": 1} | TINY
    shutil.copytree(tints, "swapped")
    for old, new in (("red", "x"), ("blue", "red"), ("x", "blue")):
        Path("swapped/val", old).rename(f"swapped/val/{new}")
    runs = [mobilenets.distill(data=data, **options) for data in (tints, "swapped")]
    torch.testing.assert_close(*(torch.load(run.model)["tensors"] for run in runs), rtol=0, atol=0)
    assert 0 <= runs[0].metrics["teacher"]["top1"] <= 1
    result = mobilenets.distill(data=tints, task="attributes", **options)
    assert set(mobilenets.load(result.model)(picture("a.jpg")).attributes) == {"red", "green", "blue"}


def test_a_joint_head_takes_its_names_from_a_file_beside_its_settings(tiny, tints):
    text("settings/names.txt", "red\nblue\n")
    table = f"teacher = '../{tiny('siglip')}'\ntask = 'attributes'\nclasses = 'names.txt'\ndata = '{tints}'"
    result = mobilenets.multitask(text("settings/a.toml", f"[heads.a]\n{table}"), epochs=1, **TINY)
    assert set(mobilenets.load(result.model)(picture("a.jpg")).attributes) == {"red", "blue"}


def test_a_run_resumes_exactly_without_the_store_and_not_with_other_examples(tiny, loose, own_cache, monkeypatch):
    options = {"teacher": tiny("dino"), "examples": "few", "data": loose, "epochs": 2} | TINY
    whole = mobilenets.distill(**options)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("mobilenets.engine.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr("mobilenets.engine.averaging.WeightAverage.update", failing_at_step_3())
        mobilenets.distill(out="cut", **options)
    shutil.rmtree(own_cache)
    resumed = mobilenets.distill(out="cut", resume=True)
    torch.testing.assert_close(*(torch.load(run.model)["tensors"] for run in (whole, resumed)), rtol=0, atol=0)
    shutil.move("few/red/0.png", "few/blue/9.png")
    with pytest.raises(UserError, match="have changed"):
        mobilenets.distill(out="cut", resume=True)


def failing_at_step_3():
    from mobilenets.engine.averaging import WeightAverage

    update = WeightAverage.update
    return lambda average, step: update(average, step) or 1 / (step - 3)


def test_a_detector_learns_from_names_or_example_boxes(tiny, blocks):
    pictures = shutil.copytree(blocks / "val", "plain", ignore=shutil.ignore_patterns("*.json"))
    result = mobilenets.distill(teacher=tiny("owl"), classes="red,blue", data=pictures, epochs=1, **TINY)
    assert result.metrics["scored_against"] == "the teacher's labels" and "agreement, not accuracy" in result.remarks[1]
    assert set(result.metrics["teacher_thresholds"]) == {"red", "blue"}
    result = mobilenets.distill(
        teacher="owl", examples=blocks, data=pictures, **SMALL | {"resolution": 64, "epochs": 20}
    )
    assert mobilenets.evaluate(result.model, data=blocks, split="all")["AP50"] > 0.7
    boxes = json.loads((result.folder / "teacher-labels.json").read_text())["annotations"]
    assert {"attributes" in box for box in boxes} == {True, False}


@pytest.mark.parametrize(
    ("command", "data", "teacher", "metric"),
    [
        ("classify", "kinds", "classifier", "top1"),
        ("geolocate", "places", "geolocator", "within_200km"),
        ("attributes", "looks", "attributer", "mean_AP"),
    ],
)
def test_any_whole_picture_teacher_joins_the_labels(request, command, data, teacher, metric):
    teacher, data = request.getfixturevalue(teacher).model, request.getfixturevalue(data)
    result = mobilenets.train(command, data=data, teacher=teacher, epochs=12, **SMALL)
    assert result.metrics[metric] > result.metrics["baseline"][metric] + 0.25
    assert mobilenets.evaluate(result.model, data=data)[metric] == result.metrics[metric]
    assert result.metrics["teacher"][metric] > result.metrics["baseline"][metric] + 0.25
    assert "feature_loss" in (result.folder / "history.csv").read_text()


def test_an_encoder_joins_the_labels_and_a_detector_cannot(tiny, tints, trained):
    result = mobilenets.classify(data=tints, teacher=tiny("siglip"), epochs=8, colour=False, **SMALL)
    assert result.metrics["top1"] > 0.95
    for teacher in (tiny("owl"), trained.model):
        with pytest.raises(UserError, match="finds boxes"):
            mobilenets.classify(data=tints, teacher=teacher)
