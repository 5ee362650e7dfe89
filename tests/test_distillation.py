"""`distill`, with every kind of teacher."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torchvision
from builders import SMALL, TINY, Trap, picture, text, tiny_detr
from PIL import Image
from torch import nn

import mobilenets
from mobilenets import UserError
from mobilenets.configuring import build_options
from mobilenets.options import TeacherOptions
from mobilenets.tasks.distillation.targets import TeacherTargets
from mobilenets.tasks.embeddings.scoring import verification
from mobilenets.tasks.models import open_model
from mobilenets.teachers.opening import open_teacher

FLAGS = {"teacher_output": "class-logits", "teacher_size": 32, "teacher_norm": "imagenet"}
PIXELS = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)


def unlabelled(data, folder="plain"):
    Path(folder).mkdir()
    for number, path in enumerate(sorted(data.rglob("*.jpg"))):
        shutil.copy(path, f"{folder}/{number}.jpg")
    return folder


def answers(teacher, **options):
    opened = open_teacher(TeacherOptions(teacher=teacher, device="cpu", **options), open_model)
    return np.stack([answer[opened.name][0] for answer in opened.network.answer(PIXELS)])


@torch.no_grad()
def expected(module):
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    return module.eval()(((torch.from_numpy(PIXELS) / 255 - mean) / deviation).permute(0, 3, 1, 2)).softmax(1)


@pytest.fixture
def module():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 15 * 15, 6)).eval()


@pytest.mark.parametrize(
    ("teacher", "data", "metric"),
    [("classifier", "kinds", "top1"), ("geolocator", "places", "within_200km"), ("attributer", "looks", "mean_AP")],
)
def test_a_student_learns_from_scratch_and_is_an_ordinary_model(request, teacher, data, metric):
    teacher, data = request.getfixturevalue(teacher), request.getfixturevalue(data)
    result = mobilenets.distill(teacher=teacher.model, data=data, epochs=12, head="student", **SMALL)
    scores = result.metrics
    assert scores[metric] > scores["baseline"][metric] + 0.25 and (result.folder / "state.pt").exists()
    assert scores["teacher"][metric] == teacher.metrics[metric]
    assert all(
        scores[side][key] > 0 for side in ("student", "teacher") for key in ("mult_adds", "parameters", "latency_ms")
    )
    assert mobilenets.evaluate(result.model, data=data, head="student")[metric] == scores[metric]


def test_a_detectors_student_learns_without_labels(block_finder, blocks):
    pictures = shutil.copytree(blocks / "train", "plain", ignore=shutil.ignore_patterns("*.json"))
    result = mobilenets.distill(teacher=block_finder.model, data=pictures, **SMALL | {"resolution": 64, "epochs": 30})
    assert mobilenets.evaluate(result.model, data=blocks)["AP50"] > 0.9 and result.metrics["agreement"] > 0.8


def test_an_embeddings_student_learns_what_its_teacher_tells_apart(kinds):
    class Hue(nn.Module):
        def forward(self, pixels):
            bright = (pixels - 0.5).relu().mean((2, 3))
            return bright - bright.mean(1, keepdim=True)

    torch.onnx.export(Hue().eval(), (torch.zeros(1, 3, 32, 32),), "hue.onnx", external_data=False, verbose=False)
    options = {"teacher_output": "embedding", "teacher_norm": "0..1", "colour": False} | SMALL
    short, long = (
        mobilenets.distill(teacher="hue.onnx", data=kinds, **options | own).metrics
        for own in ({"epochs": 1, "lr": 1e-9}, {"epochs": 18})
    )
    assert short["agreement"] < 0.4 and long["agreement"] > 0.85


def test_where_the_teacher_has_time_for_one_view_the_student_still_sees_crops(classifier, kinds, monkeypatch):
    asked, shown, complete = [], [], TeacherTargets.complete
    monkeypatch.setattr(
        TeacherTargets,
        "complete",
        lambda self, batch: shown.extend(batch[0]) or asked.extend(batch[3]) or complete(self, batch),
    )
    monkeypatch.setattr("mobilenets.tasks.distillation.view_student.median_ms", lambda *_, **__: 1e6)
    mobilenets.distill(teacher=classifier.model, data=unlabelled(kinds / "val"), minutes=0.03, colour=False, **TINY)
    assert len(asked) <= 48 < len({pixels.numpy().tobytes() for pixels in shown}) > 0.95 * len(shown)


def test_workers_make_the_same_student_and_leave_the_teacher_to_the_main_process(classifier, kinds, monkeypatch):
    options = {"teacher": classifier.model, "data": kinds, "epochs": 2, "views": 2} | TINY
    alone, ask, owner = mobilenets.distill(**options), TeacherTargets.ask, os.getpid()
    monkeypatch.setattr(TeacherTargets, "ask", lambda *given: ask(*given) if os.getpid() == owner else None)
    monkeypatch.setattr("mobilenets.engine.loop.worker_count", lambda _: 2)
    ahead = mobilenets.distill(**options)
    torch.testing.assert_close(*(torch.load(run.model)["tensors"] for run in (alone, ahead)), rtol=0, atol=0)


def test_unlabelled_pictures_are_the_teachers_unless_skipped(classifier, kinds, capsys):
    shutil.copytree(kinds, "set")
    for number in range(5):
        picture(f"set/unlabelled/{number}.jpg")
    for unlabelled, count in (("auto", 197), ("skip", 192)):
        mobilenets.distill(teacher=classifier.model, data="set", unlabelled=unlabelled, epochs=1, **TINY)
        assert f"on {count} pictures" in capsys.readouterr().err


def test_flags_that_do_nothing_for_this_teacher_are_named(trained, attributer, shapes, looks, capsys):
    mobilenets.distill(teacher=trained.model, data=shapes, temperature=4, views=3, epochs=1, **TINY)
    assert "--temperature, --views do nothing here" in capsys.readouterr().err
    mobilenets.distill(teacher=attributer.model, data=looks, temperature=4, views=3, epochs=1, **TINY)
    assert "--temperature does nothing here" in capsys.readouterr().err
    with pytest.raises(UserError, match="--pairs-data is not for this teacher"):
        mobilenets.distill(teacher=trained.model, data=shapes, pairs_data=shapes)


def test_labels_only_score(attributer, looks):
    shutil.copytree(looks, "flipped")
    table = Path("flipped/attributes.csv")
    table.write_text(table.read_text().replace(",1", ",yes").replace(",0", ",1"))
    runs = (mobilenets.distill(teacher=attributer.model, data=data, epochs=1, **TINY) for data in (looks, "flipped"))
    torch.testing.assert_close(*(torch.load(run.model)["tensors"] for run in runs), rtol=0, atol=0)


@pytest.mark.parametrize("views", [2, 0])
def test_the_teacher_is_asked_once_about_each_view(classifier, kinds, monkeypatch, views):
    seen, ask = [], TeacherTargets.ask
    monkeypatch.setattr(TeacherTargets, "ask", lambda self, pixels: seen.extend(pixels) or ask(self, pixels))
    mobilenets.distill(teacher=classifier.model, data=kinds, epochs=4, views=views, **TINY | {"resolution": 32})
    assert len(seen) == 2 * 192 if views else len(seen) >= 4 * 192
    assert len({pixels.tobytes() for pixels in seen}) > 0.99 * len(seen)


def test_without_labels_there_is_agreement_and_chosen_classes(cli, classifier, kinds):
    data = unlabelled(kinds / "val")
    status, output, _ = cli(
        "distill",
        "--teacher",
        classifier.model,
        "--data",
        data,
        "--classes",
        "star,Circle",
        "--weights",
        "none",
        "--resolution",
        32,
        "--epochs",
        1,
    )
    scores = json.loads(Path("runs/distill/metrics.json").read_text())
    assert status == 0 and f"held-out pictures: {scores['agreement']:.3f}" in output and scores["top1"] is None
    assert mobilenets.load("runs/distill/model.pt").description.heads["classify"].classes == ["circle", "star"]


def test_only_the_validation_pictures_need_labels(classifier, kinds, trained, shapes):
    for teacher, data, metric in ((classifier, kinds, "top1"), (trained, shapes, "AP")):
        shutil.copytree(data / "val", f"{metric}/val")
        unlabelled(data / "train", f"{metric}/train")
        scores = mobilenets.distill(teacher=teacher.model, data=metric, epochs=1, **TINY).metrics
        assert scores["teacher"][metric] == pytest.approx(teacher.metrics[metric], abs=0.01)


def test_a_detectors_boxes_become_labels_that_train_a_detector(trained, shapes):
    data = unlabelled(shapes)
    result = mobilenets.distill(teacher=trained.model, data=data, classes=["star", "circle"], epochs=1, **TINY)
    assert mobilenets.distill(out=result.folder, resume=True).metrics["AP"] == result.metrics["AP"]
    labels = shutil.copy(result.folder / "teacher-labels.json", data)
    content = json.loads(Path(labels).read_text())
    assert [category["name"] for category in content["categories"]] == ["circle", "star"] and "Model-labelled" in str(
        content["info"]
    )
    assert mobilenets.evaluate(trained.model, data=labels, split="all")["AP50"] > 0.95
    assert "teacher's labels, not the truth" in result.remarks[1]
    scored = mobilenets.distill(teacher=trained.model, data=shapes, epochs=1, **TINY).metrics
    assert scored["labels"]["AP"] <= scored["teacher"]["AP"] == pytest.approx(trained.metrics["AP"], abs=0.01)


def test_an_embedding_is_scored_on_pairs_beside_its_teacher_and_its_backbone(module, kinds):
    torch.onnx.export(module, (torch.zeros(1, 3, 32, 32),), "teacher.onnx", external_data=False, verbose=False)
    for name in "ABCD":
        for number in (1, 2):
            picture(f"faces/{name}/{name}_{number:04}.jpg")
    text("faces/pairs.txt", "2\t2\nA 1 2\nB 1 2\nA 1 B 1\nA 2 C 1\nC 1 2\nD 1 2\nB 1 D 1\nC 2 D 2\n")
    options = {"teacher_output": "embedding", "teacher_norm": "-1..1", "pairs_data": "faces", "epochs": 2}
    result = mobilenets.distill(teacher="teacher.onnx", data=kinds, **options | TINY)
    assert (
        result.metrics["teacher"]["mult_adds"] == 8 * 27 * 225 + 8 * 225 * 6
        and "accuracy" in result.metrics["undistilled"]
    )
    assert mobilenets.evaluate(result.model, data="faces")["accuracy"] == result.metrics["accuracy"]
    assert np.linalg.norm(mobilenets.load(result.model)(picture("a.jpg")).embedding) == pytest.approx(1, abs=1e-4)


def test_each_fold_is_judged_at_the_others_threshold_and_rates_need_enough_pairs():
    same = np.tile([True, False], 400)
    similarities, folds = np.where(same, 0.8, 0.2), np.arange(800) // 80
    similarities[:80] += 0.5 * ~same[:80]
    scores = verification(similarities, same, folds)
    assert (scores["accuracy"], scores["false_accept_rate"], scores["true_accept_rate"]) == (
        pytest.approx(0.95),
        0.01,
        1,
    )
    assert verification(similarities[:40], same[:40], np.arange(40) // 4)["true_accept_rate"] is None


@pytest.mark.parametrize("library", ["timm", "torchvision"])
def test_state_dicts_in_their_usual_wrappers(library):
    name = "mobilenetv2_035" if library == "timm" else "shufflenet_v2_x0_5"
    network = (timm.create_model if library == "timm" else torchvision.models.get_model)(name, num_classes=7)
    torch.save(
        {"epoch": 3, "state_dict": {f"module.{key}": value for key, value in network.state_dict().items()}}, "a.pth"
    )
    safetensors.torch.save_file(network.state_dict(), "a.safetensors")
    for file in ("a.pth", "a.safetensors"):
        np.testing.assert_allclose(answers(file, teacher_arch=name, **FLAGS), expected(network), atol=1e-5)
    for architecture, message in ((None, "--teacher-arch"), ("resnet18", "do not fit"), ("nonet", "no classifier of")):
        with pytest.raises(UserError, match=message):
            answers("a.pth", teacher_arch=architecture, **FLAGS)


@pytest.mark.filterwarnings("ignore")
def test_files_that_can_run_code_need_trust(module):
    example = (torch.zeros(1, 3, 32, 32),)
    torch.save(module, "whole.pt")
    torch.jit.trace(module, example).save("script.pt")
    torch.export.save(torch.export.export(module, example), "program.pt2")
    torch.save({"state_dict": Trap()}, "trap.pt")
    for file in ("whole.pt", "script.pt", "program.pt2", "trap.pt"):
        with pytest.raises(UserError, match=r"can run any code.*--trust-teacher"):
            answers(file, **FLAGS)
    assert not Path("sprung").exists()
    for file in ("whole.pt", "script.pt", "program.pt2"):
        np.testing.assert_allclose(answers(file, trust_teacher=True, **FLAGS), expected(module), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher_norm": None, "teacher_output": None}, r"(?s)--teacher-output.*--teacher-norm"),
        ({"teacher_output": "class-probabilities"}, "does not fit --teacher-output"),
        ({"teacher_norm": "123,116,103/58,57,57"}, "from 0 to 1"),
        ({"teacher_size": 64}, "fails on pictures of 64 px"),
        ({"teacher_names": "names.txt"}, "6 outputs.*2 names"),
    ],
)
def test_nothing_about_an_outside_teacher_is_guessed(module, options, message):
    torch.save(module, "whole.pt")
    text("names.txt", "cat\ndog\n")
    with pytest.raises(UserError, match=message):
        answers("whole.pt", trust_teacher=True, **FLAGS | options)


def test_a_hub_folder_describes_itself():
    network = timm.create_model("mobilenetv2_035")
    trained = {"tag": "a_in1k", "input_size": [3, 32, 32], "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    text(
        "hub/config.json",
        json.dumps({"architecture": "mobilenetv2_035", "num_classes": 1000, "pretrained_cfg": trained}),
    )
    safetensors.torch.save_file(network.state_dict(), "hub/model.safetensors")
    np.testing.assert_allclose(answers("hub"), expected(network), atol=1e-6)
    assert open_teacher(TeacherOptions(teacher="hub"), open_model).head.wordnet_ids["tench"] == "n01440764"


def test_a_transformers_classifier_sees_pictures_as_its_own_processor_gives_them():
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    model = transformers.ResNetForImageClassification(
        transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], num_labels=3)
    )
    model.classifier[1].weight.data.mul_(20)
    # It crops the middle, puts blue first and does not normalise.
    processor = transformers.MobileViTImageProcessor(size={"shortest_edge": 64}, crop_size={"height": 48, "width": 48})
    for part in (model.eval(), processor):
        part.save_pretrained("hub")
    photo = Image.radial_gradient("L").resize((120, 70))
    Image.merge("RGB", [photo, photo.point(lambda value: value // 4), Image.new("L", photo.size, 200)]).save("a.png")
    teacher = open_teacher(TeacherOptions(teacher="hub"), open_model)
    wanted = model(**processor(Image.open("a.png"), return_tensors="pt")).logits.softmax(1)[0].detach()
    np.testing.assert_allclose(teacher.network.run_one("a.png")[teacher.name][0], wanted, atol=1e-4)
    wanted = model(**processor(list(PIXELS), return_tensors="pt")).logits.softmax(1).detach()
    np.testing.assert_allclose(answers("hub"), wanted, atol=1e-4)


def test_a_transformers_detector_labels_by_its_own_names(capsys):
    pytest.importorskip("transformers")
    tiny_detr("detr", ["N/A", "cat", "dog"])
    teacher = open_teacher(build_options(TeacherOptions, {"teacher": "detr", "teacher_bgr": True}), open_model)
    assert "--teacher-bgr does nothing here" in capsys.readouterr().err
    boxes = teacher.network.run_one(picture("a.jpg", (300, 100)))[teacher.name]
    assert teacher.head.classes == ["cat", "dog"] and set(boxes.labels) == {1}
    np.testing.assert_allclose((boxes.corners[:, :2] + boxes.corners[:, 2:]).mean(0) / 2, [150, 50], rtol=0.2)


def test_the_two_demo_commands_work_together(cli, classifier):
    assert "attributes --backbone resnet18 --save big.pt" in cli("distill", "--teacher", "big.pt")[2]
    assert cli("attributes", "--save", "big.pt", "--minutes", 0.001)[0] == 0
    assert cli("distill", "--teacher", "big.pt", "--minutes", 0.001)[0] == 0
    assert "Add --data" in cli("distill", "--teacher", classifier.model)[2]
    assert "is an input" in cli("distill", "--teacher", "big.pt", "--save", "big.pt", "--overwrite")[2]
