"""`predict`, `evaluate`, `load` and the model file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import Trap, exif, picture, text, yolo
from PIL import Image, ImageSequence

import mobilenets
from mobilenets import UserError


def corners(prediction):
    return np.array([found.box for found in prediction.detections])


def test_predict_writes_one_json_line_a_picture_and_goes_on_past_a_bad_one(cli, trained, shapes):
    text("broken.jpg", "no picture")
    status, output, errors = cli(
        "predict", trained.model, "broken.jpg", shapes / "test", shapes / "val/*01.jpg", "--json"
    )
    lines = [json.loads(line) for line in output.splitlines()]
    assert status == 1 and "broken.jpg" in errors and len(lines) == 5
    assert any(line["detections"] for line in lines)
    for line in lines:
        scores = [found["score"] for found in line["detections"]]
        assert list(line) == ["image", "detections"] and scores == sorted(scores, reverse=True)
        assert all(list(found) == ["label", "score", "box"] for found in line["detections"])
        assert all(score >= trained.metrics["threshold"] for score in scores)


def test_predict_has_no_limit_of_a_hundred(trained, shapes):
    (prediction,) = mobilenets.predict(trained.model, [shapes / "val/val0001.jpg"], threshold=0)
    assert len(prediction.detections) > 100


def test_boxes_are_in_pixels_of_the_upright_original(trained, shapes):
    model, image = mobilenets.load(trained.model), Image.open(shapes / "val/val0001.jpg")
    wide = image.resize((288, 96))
    image = wide.resize((192, 192), Image.Resampling.NEAREST).reduce(2)  # just what the network makes of the wide one
    wide.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif(6))
    plain, from_array, stretched, turned = model([image, np.asarray(image), wide, "turned.png"])
    assert len(plain.detections) > 0
    np.testing.assert_allclose(corners(from_array), corners(plain), atol=0.02)
    np.testing.assert_allclose(corners(turned), corners(stretched), atol=0.02)
    np.testing.assert_allclose(corners(stretched) / [3, 1, 3, 1], corners(plain), atol=0.02)
    with pytest.raises(UserError, match="uint8"):
        model(np.zeros((8, 8, 3)))


def test_drawings_overwrite_nothing_and_keep_inputs_of_one_name_apart(cli, trained):
    inputs = [picture("a/x.jpg", (60, 50)), picture("b/x.png", (70, 50)), picture("b/x-2.jpg", (80, 50))]
    assert cli("predict", trained.model, *inputs, "--draw", "drawn")[0] == 0
    assert sorted(Image.open(path).width for path in Path("drawn").iterdir()) == [60, 70, 80]
    status, output, errors = cli("predict", trained.model, *inputs, "--draw", "drawn")
    assert (status, output) == (1, "") and "--overwrite" in errors
    assert cli("predict", trained.model, *inputs, "--draw", "drawn", "--overwrite")[0] == 0
    assert "is an input" in cli("predict", trained.model, "a", "--draw", "a", "--overwrite")[2]


def test_evaluate_repeats_the_runs_scores_from_the_one_file(cli, trained, shapes):
    shutil.copy(trained.model, "moved.pt")
    status, output, _ = cli("evaluate", "moved.pt", "--data", shapes, "--json", "--save-results", "found.json")
    scores = json.loads(output)
    assert status == 0 and scores == {key: trained.metrics[key] for key in scores}
    assert Path("found.json").read_bytes() == (trained.folder / "results-val.json").read_bytes()
    assert mobilenets.evaluate("moved.pt", data=shapes, split="test") == trained.metrics["test"]
    assert mobilenets.evaluate("moved.pt", data=shapes, split="all")["pictures"] == 64
    assert "precision" in cli("evaluate", "moved.pt", "--data", shapes)[1]


def test_classes_that_are_not_the_models_are_named(trained, capsys):
    with pytest.raises(UserError, match=r"no class in common.*circle.*cat, dog"):
        mobilenets.evaluate(trained.model, data=yolo("set", {"valid": 1}))
    scores = mobilenets.evaluate(trained.model, data=yolo("set", {"valid": 1}, settings="names: [cat, star]"))
    assert "count as missed: cat" in capsys.readouterr().err and scores["per_class"]["cat"]["AP"] == 0


def test_profile_reads_a_model_file(cli, trained):
    described = mobilenets.profile(framework="anchorfree", backbone="v1-shallow", width=0.25, resolution=96, classes=4)
    assert mobilenets.profile(trained.model)["layers"] == described["layers"]
    assert f"{described['parameters']:,}" in cli("profile", trained.model)[1]


def test_bad_model_files_are_refused_and_run_no_code(trained):
    content = torch.load(trained.model)
    Path("cut.pt").write_bytes(trained.model.read_bytes()[:5000])
    torch.save(content | {"demo": Trap()}, "trap.pt")
    torch.save(content | {"format_version": 99}, "future.pt")
    torch.save(content | {"tensors": {}}, "empty.pt")
    torch.save(content | {"backbone": {"name": "hf-hub:someone/model"}}, "remote.pt")
    for name, message in (
        ("cut.pt", "damaged"),
        ("trap.pt", "damaged"),
        ("future.pt", "newer release"),
        ("empty.pt", "damaged"),
        ("remote.pt", "is unknown"),
        (trained.folder / "state.pt", "not a mobilenets model"),
        ("gone.pt", "not a file"),
    ):
        with pytest.raises(UserError, match=message):
            mobilenets.load(name)
    assert not Path("sprung").exists()


def test_a_model_or_an_export_with_a_few_bytes_zeroed_is_refused(trained, onnx_detector):
    for file in (trained.model, onnx_detector):
        for share in (0.3, 0.6):
            content = bytearray(file.read_bytes())
            content[(start := int(share * len(content))) : start + 64] = bytes(64)
            Path(file.name).write_bytes(content)
            with pytest.raises(UserError, match="damaged"):
                mobilenets.load(file.name)


@pytest.mark.parametrize(("value", "message"), [(float("nan"), "not finite"), (3e38, "not numbers")])
def test_a_model_that_puts_out_nan_gets_no_score(classifier, kinds, value, message):
    content = torch.load(classifier.model)
    content["tensors"]["head_modules._classify.linear.weight"].fill_(value)
    torch.save(content, "broken.pt")
    with pytest.raises(UserError, match=message):
        mobilenets.evaluate("broken.pt", data=kinds)


@pytest.mark.parametrize("kind", ["trained", "onnx_detector"])
def test_stream_takes_a_source_that_reuses_its_buffer(request, kind, shapes):
    model = mobilenets.load(getattr(file := request.getfixturevalue(kind), "model", file))
    frames = [Image.open(path) for path in sorted(shapes.glob("val/*.jpg"))[:10]]
    frames[0].save("frames.tiff", save_all=True, append_images=frames[1:])

    def camera(buffer=np.array(frames[0])):  # noqa: B008
        for frame in frames:
            buffer[:] = frame
            yield buffer

    expected = model(list(map(np.array, frames)))
    assert (
        list(model.stream(camera()))
        == list(model.stream(ImageSequence.Iterator(Image.open("frames.tiff"))))
        == expected
    )


def test_numpys_numbers_are_numbers(trained):
    assert mobilenets.load(trained.model, threshold=np.float32(0), top=np.int64(3))(picture("a.jpg")).detections
    assert mobilenets.profile(width=np.float64(0.25), resolution=np.int32(32))["resolution"] == 32
