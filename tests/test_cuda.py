"""Every command on a CUDA device, beside the CPU."""

import signal

import numpy as np
import pytest
import torch
from builders import SMALL, TINY, text, tiny_detr
from tiny_teachers import tiny_teacher

import mobilenets
from mobilenets.tasks.detection.targets import DetectionTargets

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    pytest.mark.usefixtures("own_cache"),
]
CUDA = SMALL | {"device": "cuda"}
BLOCKS = CUDA | {"resolution": 64, "epochs": 30}


def same_on_the_cpu(result, data, metric):
    on_cpu = mobilenets.evaluate(result.model, data=data, device="cpu")[metric]
    assert on_cpu == pytest.approx(result.metrics[metric], abs=0.03)
    return on_cpu


@pytest.mark.parametrize("framework", ["anchorfree", "ssd300", "frcnn300"])
def test_a_detector_scores_the_same_on_the_cpu(framework, shapes):
    result = mobilenets.detect(
        data=shapes, framework=framework, epochs=20, **TINY | {"device": "cuda", "resolution": 128}
    )
    assert same_on_the_cpu(result, shapes, "AP50") > 0


@pytest.mark.parametrize("precision", ["mixed bfloat16", "mixed float16", "float32"])
def test_each_precision_learns_and_exports(precision, blocks, monkeypatch, capsys):
    if precision == "mixed float16":
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    elif precision == "mixed bfloat16" and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("needs bfloat16")
    result = mobilenets.detect(data=blocks, precision="float32" if precision == "float32" else "auto", **BLOCKS)
    assert f"on cuda:0 in {precision}." in capsys.readouterr().err
    assert same_on_the_cpu(result, blocks, "AP50") > 0.5
    exported = mobilenets.evaluate(mobilenets.export(result.model)["file"], data=blocks)
    assert exported["AP50"] == pytest.approx(result.metrics["AP50"], abs=0.03)


@pytest.mark.parametrize(
    ("command", "data", "metric"),
    [("classify", "kinds", "top1"), ("geolocate", "places", "within_200km"), ("attributes", "looks", "mean_AP")],
)
def test_a_task_learns_and_teaches_and_takes_a_frozen_backbone(request, command, data, metric):
    data, train = request.getfixturevalue(data), getattr(mobilenets, command)
    teacher = train(data=data, epochs=12, **CUDA)
    student = mobilenets.distill(teacher=teacher.model, data=data, epochs=12, **CUDA)
    added = train(data=data, init=teacher.model, head="second", device="cuda")
    assert same_on_the_cpu(teacher, data, metric) > 0.3 and same_on_the_cpu(student, data, metric) > 0.2
    assert added.metrics[metric] > 0.3


def test_several_heads_train_together(blocks, kinds):
    sets = {"detect": blocks, "classify": kinds}
    tables = (f"[heads.{task}]\ntask = '{task}'\ndata = '{data}'\n" for task, data in sets.items())
    result = mobilenets.multitask(text("tasks.toml", "".join(tables)), **BLOCKS | {"epochs": 15})
    scores = {task: mobilenets.evaluate(result.model, data=data, heads=[task]) for task, data in sets.items()}
    assert scores["detect"]["AP50"] > 0.3 and scores["classify"]["top1"] > 0.3


@pytest.mark.parametrize(("first", "then"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_either_device(first, then, blocks, capsys):
    losses, calls = DetectionTargets.losses, []

    def stopping(*arguments):
        calls.append(None)
        if len(calls) == 5:
            signal.raise_signal(signal.SIGINT)
        return losses(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DetectionTargets, "losses", stopping)
        mobilenets.detect(data=blocks, out="run", **BLOCKS | {"device": first})
    result = mobilenets.detect(out="run", resume=True, device=then)
    assert "Resuming at step 5" in capsys.readouterr().err and result.metrics["AP50"] > 0.5


@pytest.mark.parametrize("family", ["siglip", "siglip2", "clip", "owl", "owlv2", "grounding-dino", "detr"])
def test_a_teacher_answers_as_on_the_cpu(family, tints):
    pytest.importorskip("transformers")
    tiny_detr(family, ["red", "blue"]) if family == "detr" else tiny_teacher(family, family)
    asked, scores = {} if family == "detr" else {"classes": ["red", "green", "blue"]}, []
    for device in ("cpu", "cuda"):
        found = mobilenets.load(family, device=device, threshold=0.01, **asked)(tints / "val/red/0.png")
        scores.append(np.sort([own.score for own in found.classes or found.detections])[-3:])
    assert len(scores[0]) and scores[1] == pytest.approx(scores[0], abs=0.05)


@pytest.mark.parametrize("family", ["siglip", "dino"])
def test_a_student_learns_from_examples_or_beside_labels(family, tints):
    pytest.importorskip("transformers")
    tiny_teacher(family, family)
    options = CUDA | {"teacher": family, "data": tints, "epochs": 6}
    assert mobilenets.distill(examples=tints, **options).metrics["top1"] > 0.8
    assert mobilenets.classify(**options).metrics["top1"] > 0.8


def test_a_detector_teaches(block_finder, blocks):
    assert mobilenets.distill(teacher=block_finder.model, data=blocks, **BLOCKS).metrics["AP50"] > 0.3
