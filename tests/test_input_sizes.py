"""Inputs that are not square, and the size that follows from the data."""

import json
import shutil

import numpy as np
import onnx
import pytest
import torch
from builders import TINY, box_examples, coco, flags, leaves, text

import mobilenets
from mobilenets import UserError
from mobilenets.configuring import build_options
from mobilenets.engine import model_file
from mobilenets.inference.pictures import network_input
from mobilenets.options import DetectOptions
from mobilenets.sizes import Size
from mobilenets.tasks.detection.sizing import Scales

SIZELESS = {name: value for name, value in TINY.items() if name != "resolution"}


@pytest.mark.parametrize("spelling", ["96x64", "96X64", "96\N{MULTIPLICATION SIGN}64", (96, 64), np.array([96, 64])])
def test_a_size_has_one_spelling(spelling):
    assert build_options(DetectOptions, {"resolution": spelling}).resolution == "96x64"


def test_a_square_is_its_side_and_a_file_may_give_two_numbers():
    assert build_options(DetectOptions, {"resolution": "64x64"}).resolution == 64
    assert build_options(DetectOptions, {"config": text("a.toml", "resolution = [96, 64]")}).size == (96, 64)


@pytest.mark.parametrize("wrong", ["wide", "96x", "96x64x3", "-96x64", "96x16", "4096x64", "0", 0, (96.5, 64)])
def test_other_sizes_are_refused(wrong):
    with pytest.raises(UserError, match="--resolution"):
        build_options(DetectOptions, {"resolution": wrong})


def test_the_crop_rule_takes_a_middle_of_the_inputs_shape():
    pixels = np.zeros((400, 400, 3), np.uint8)
    pixels[110:290, 22:378] = 255
    middle, _ = network_input(pixels, Size(64, 32), "crop")
    assert middle.shape == (32, 64, 3) and middle[1:-1, 1:-1].min() == 255
    assert network_input(pixels, Size(64, 64), "crop")[0][:8].max() == 0


@pytest.mark.parametrize(
    ("pictures", "side", "wanted"),
    [
        ([(1920, 1080)], 200, (320, 192)),
        ([(1080, 1920)], 200, (192, 320)),
        ([(640, 480), (480, 640)], 100, (320, 320)),
        ([(1920, 1080)], 50, (608, 352)),
        ([(1920, 1080)], 20, (864, 480)),
        ([(200, 200)], 4, (320, 320)),
        ([(9000, 100)], 90, (2048, 64)),
    ],
)
def test_one_pass_follows_the_shape_and_the_objects(pictures, side, wanted):
    examples = box_examples([(size, [[0, 0, side, side]]) for size in pictures])
    assert Scales.of(examples).one_pass(320) == pytest.approx(wanted, rel=0.25 if wanted[0] == 2048 else 0)


@pytest.fixture
def frames():
    for split in ("train", "val"):
        coco(f"frames/{split}", {f"{split}{n}.jpg": [(1, [10, 10, 90, 60])] for n in range(3)}, size=(320, 180))
    return "frames"


def test_the_default_input_is_said_and_kept_by_fine_tuning_and_the_papers_is_square(cli, frames, blocks):
    status, _, notes = cli("detect", "--data", frames, *flags(**SIZELESS, epochs=1, out="wide"))
    assert status == 0 and "Input: 320x192 px" in notes and "320x192 px" in cli("profile", "wide/model.pt")[1]
    tuned = mobilenets.detect(data=blocks, init="wide/model.pt", minutes=0.001)
    paper = mobilenets.detect(data=frames, framework="ssd300", epochs=1, **SIZELESS)
    assert [mobilenets.load(run.model).description.size for run in (tuned, paper)] == [(320, 192), (300, 300)]


def test_a_run_from_before_format_version_3_keeps_its_square(frames, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("mobilenets.engine.run_folder.FORMAT_VERSION", 2)
        mobilenets.detect(data=frames, out="run", epochs=1, **SIZELESS)
    state = torch.load("run/state.pt")
    del state["began_under"]
    model_file.save_tensors(text("run/state.pt", ""), model_file.RUN_STATE, state | {"version_1": False})
    for _ in range(2):  # the second time from the state that this release wrote
        assert mobilenets.load(mobilenets.detect(out="run", resume=True).model).description.size == (320, 320)


def test_a_wide_detector_learns_and_its_file_answers_alike(cli, blocks):
    options = TINY | {"width": 0.25, "resolution": "96x64", "epochs": 25, "out": "run"}
    status, output, _ = cli("detect", "--data", blocks, *flags(**options), "--json")
    assert status == 0 and json.loads(output)["AP50"] > 0.9
    mobilenets.export("run/model.pt")
    file = onnx.load("run/model.onnx")
    assert [side.dim_value for side in file.graph.input[0].type.tensor_type.shape.dim] == [1, 64, 96, 3]
    assert json.loads(file.metadata_props[0].value)["resolution"] == [96, 64]
    ours, theirs = (mobilenets.load(f"run/model.{end}")(blocks / "val/0.png").as_dict() for end in ("pt", "onnx"))
    assert leaves(ours) == pytest.approx(leaves(theirs), abs=0.02)
    assert cli("detect", "--out", "run", "--resume", "--resolution", "96X64")[0] == 0


@pytest.mark.parametrize("framework", ["ssd300", "frcnn300"])
def test_the_papers_detectors_take_a_tall_input(framework, frames):
    run = mobilenets.detect(data=frames, framework=framework, epochs=1, **TINY | {"resolution": "48x112"})
    boxes = np.array([own.box for own in mobilenets.load(run.model, threshold=0)("frames/val/val0.jpg").detections])
    assert boxes.min() == 0 and (boxes[:, 2:].max(0) <= [320, 180]).all() and (boxes[:, 2:].max(0) > [300, 170]).all()


def test_heads_of_whole_pictures_and_their_students_take_a_wide_input(looks, kinds, frames):
    shutil.copytree(looks, "looks")
    heads = {"look": ("attributes", "looks"), "kind": ("classify", kinds), "box": ("detect", frames)}
    text("all.toml", "".join(f"heads.{name} = {{task='{own[0]}', data='{own[1]}'}}\n" for name, own in heads.items()))
    joint = mobilenets.multitask("all.toml", epochs=1, **TINY | {"resolution": (112, 40)})
    student = mobilenets.distill(
        teacher=joint.model, teacher_head="look", data="looks", epochs=1, **TINY | {"resolution": "40x72"}
    )
    assert mobilenets.load(student.model).description.size == (40, 72) and 0 < student.metrics["mean_AP"] <= 1
