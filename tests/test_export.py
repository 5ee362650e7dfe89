"""`export`: each format in its own runtime, and what is never written."""

import json
import os
import re
import shutil
import sys
import threading
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from builders import ROOT, TINY, leaves, picture, text
from PIL import Image

import mobilenets
from mobilenets import UserError
from mobilenets.export import budget
from mobilenets.export.graph import quietly
from mobilenets.export.onnx_file import OnnxConverter
from mobilenets.inference.outputs import Detections
from mobilenets.inference.overlaps import Boxes

STORED = ROOT / "tests/stored/version-1"


def assert_same_answers(first, second, pictures, **options):
    ours, theirs = (
        leaves([one.as_dict() for one in mobilenets.load(model, **options)(pictures)]) for model in (first, second)
    )
    assert ours == pytest.approx(theirs, abs=0.02)


@pytest.fixture
def odd_pictures(shapes):
    Image.open(shapes / "val/val0001.jpg").resize((300, 170)).save("wide.png")
    return ["wide.png", np.zeros((40, 90, 3), np.uint8), shapes / "val/val0002.jpg"]


def test_an_onnx_detector_is_one_file_that_answers_and_scores_as_the_model_does(
    trained, onnx_detector, shapes, odd_pictures
):
    graph = onnx.load(onnx_detector).graph
    assert [output.name for output in graph.output] == ["boxes", "scores", "labels"]
    assert (graph.input[0].name, graph.input[0].type.tensor_type.elem_type) == ("pixels", onnx.TensorProto.UINT8)
    assert (
        list(onnx_detector.parent.iterdir()) == [onnx_detector] and str(ROOT).encode() not in onnx_detector.read_bytes()
    )
    assert_same_answers(trained.model, onnx_detector, odd_pictures)
    assert_same_answers(trained.model, onnx_detector, odd_pictures, threshold=0.15)
    assert mobilenets.evaluate(onnx_detector, data=shapes)["AP"] == pytest.approx(trained.metrics["AP"], abs=1e-3)
    assert mobilenets.profile(onnx_detector)["mult_adds"] == mobilenets.profile(trained.model)["mult_adds"]


def test_the_documented_lines_of_plain_onnx_runtime(onnx_detector, odd_pictures, capsys):
    shutil.copy(onnx_detector, "model.onnx")
    Image.open("wide.png").save("photo.jpg")
    exec(
        re.search(r"```python\n(import json.*?)```", (ROOT / "docs/deployment.md").read_text("utf-8"), re.DOTALL)[1], {}
    )
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    found = mobilenets.load("model.onnx")("photo.jpg").detections
    assert [row[0] for row in printed] == [one.label for one in found] != []
    np.testing.assert_allclose([list(map(float, row[2:])) for row in printed], [one.box for one in found], atol=1)


def test_nms_can_be_left_out(cli, trained, shapes, odd_pictures):
    status, output, _ = cli("export", trained.model, "--out", "raw.onnx", "--no-nms", "--data", shapes)
    assert status == 0 and "AP on val" in output and "size, MB" in output and "ms a picture" in output
    assert "NonMaxSuppression" not in {node.op_type for node in onnx.load("raw.onnx").graph.node}
    assert_same_answers(trained.model, "raw.onnx", odd_pictures)


@pytest.mark.parametrize("framework", ["ssd300", "frcnn300"])
def test_the_papers_detectors_export(framework):
    mobilenets.export(STORED / f"{framework}.pt", out="model.onnx")
    models = (mobilenets.load(model, threshold=0) for model in (STORED / f"{framework}.pt", "model.onnx"))
    ours, theirs = ([found.score for found in model(STORED / "photo.png").detections[:5]] for model in models)
    assert len(ours) == 5 and ours == pytest.approx(theirs, abs=1e-3)


def test_a_file_that_loses_too_much_is_not_written(classifier, kinds, monkeypatch):
    def blind(converter, *_):
        converter.graph.model.head("classify").linear.weight.zero_()
        return converter.in_float()

    monkeypatch.setattr(OnnxConverter, "in_int8", blind)
    for number, path in enumerate(kinds.glob("train/*/*")):
        text(f"plain/{number}.jpg", "").write_bytes(path.read_bytes())
    for data, message in ((kinds, "top1 on val would fall"), ("plain", "would agree with the trained model only")):
        with pytest.raises(UserError, match=message):
            mobilenets.export(classifier.model, out="small.onnx", int8=True, data=data)
    assert not Path("small.onnx").exists()


def litert_convolutions(monkeypatch):
    """Gives a function that tells, for each convolution of a file, whether it is in INT8."""
    from ai_edge_litert import schema_py_generated as schema

    def found(file):
        model, kinds = schema.ModelT.InitFromPackedBuf(Path(file).read_bytes()), schema.BuiltinOperator
        graph, codes = model.subgraphs[0], [code.builtinCode for code in model.operatorCodes]
        in_int8 = [
            (codes[own.opcodeIndex], graph.tensors[own.outputs[0]].type == schema.TensorType.INT8)
            for own in graph.operators
        ]
        # There, features of very different sizes would share a scale.
        assert not {(kinds.CONCATENATION, True), (kinds.AVERAGE_POOL_2D, True)} & set(in_int8)
        return [whole for kind, whole in in_int8 if kind in (kinds.CONV_2D, kinds.DEPTHWISE_CONV_2D)]

    return found


def executorch_convolutions(monkeypatch):
    """The same, from the graphs that XNNPACK is handed, which a file does not give back."""
    from executorch.backends.xnnpack.serialization import xnnpack_graph_serialize as writer

    graphs, write = [], writer.convert_to_flatbuffer
    monkeypatch.setattr(writer, "convert_to_flatbuffer", lambda graph: graphs.append(graph) or write(graph))
    return lambda _: [
        hasattr(graph.xvalues[node.xnode_union.output_id].xvalue_union, "quant_params")
        for graph in graphs
        for node in graph.xnodes
        if "Conv2d" in type(node.xnode_union).__name__
    ]


@pytest.mark.parametrize(
    ("format", "suffix", "package", "convolutions"),
    [
        ("litert", "tflite", "litert_torch", litert_convolutions),
        ("executorch", "pte", "executorch", executorch_convolutions),
    ],
)
def test_mobile_formats_run_in_their_own_runtime(
    format, suffix, package, convolutions, every_head, odd_pictures, monkeypatch
):
    pytest.importorskip(package)
    model, data = every_head
    mobilenets.export(model, format=format, out=f"float.{suffix}")
    assert_same_answers(model, f"float.{suffix}", odd_pictures)
    assert zipfile.ZipFile(f"float.{suffix}").read("detect_labels.txt") == b"circle\nsquare\ntriangle\nstar\n"
    in_int8 = convolutions(monkeypatch)
    result = mobilenets.export(model, out=f"small.{suffix}", int8=True, data=data)
    assert Path(f"small.{suffix}").stat().st_size < 0.7 * Path(f"float.{suffix}").stat().st_size
    assert all(head["metric"] and head["agreement"] > 0.9 for head in result["heads"].values()), result["heads"]
    found = in_int8(f"small.{suffix}")
    assert found.count(False) == 6 and found.count(True) > 30  # all but the detector's predictors


def test_our_onnx_file_teaches_without_further_flags(onnx_detector, trained, shapes):
    scores = mobilenets.distill(teacher=onnx_detector, data=shapes, epochs=1, **TINY).metrics
    assert scores["teacher"]["AP"] == pytest.approx(trained.metrics["AP"], abs=0.01)


def test_mistakes_are_refused_before_any_work(cli, trained, onnx_detector):
    text("mine.onnx", "precious")
    Path("cut.onnx").write_bytes(onnx_detector.read_bytes()[:9000])
    for arguments, message in (
        (["export", trained.model, "--out", "mine.onnx"], "exists"),
        (["export", trained.model, "--out", "a.bin"], "must end in .onnx"),
        (["export", trained.model, "--int8"], "needs --data"),
        (["export", onnx_detector], "exported already"),
        (["export", STORED / "frcnn300.pt", "--out", "a.tflite"], "Use --format onnx"),
        (["predict", "cut.onnx", picture("a.jpg")], "cut.onnx: it is damaged"),
    ):
        status, _, errors = cli(*arguments)
        assert status == 1 and message in errors
    assert Path("mine.onnx").read_text() == "precious"


def test_a_sweeps_candidates_are_timed_elsewhere_and_decide_a_budget(cli, kinds, capsys):
    arguments = ["--task", "classify", "--backbone", "v3-small", "--resolution", 32, "--out", "sweep"]
    status, output, _ = cli("profile", "--sweep", "--keep-candidates", *arguments)
    assert status == 0 and output.count("v3-small") == 3 and Image.open("sweep/latency.png").width > 500
    timings = mobilenets.profile("sweep/candidates")
    for row in timings["candidates"]:
        row["latency_ms"] = 100 * row["width"]
    options = {"data": kinds, "timings": text("device.json", json.dumps(timings)), "weights": "none", "resolution": 32}
    result = mobilenets.classify(budget_ms=95, epochs=1, **options)
    assert "v3-small at width 0.75 and 32 px, which takes 75.00 ms" in capsys.readouterr().err
    assert (
        torch.load(result.model)["backbone"]["width"] == 0.75
        and "width = 0.75" in (result.folder / "config.toml").read_text()
    )
    with pytest.raises(UserError, match=r"fastest.*width 0.5.*50.00 ms"):
        mobilenets.classify(budget_ms=20, **options)


def test_a_budget_takes_int8_where_only_that_fits_the_better_model(kinds, capsys):
    size = {name: TINY[name] for name in ("backbone", "width", "resolution")}
    sweep = mobilenets.profile(sweep=True, int8=True, task="classify", keep_candidates=True, out="sweep", **size)
    assert mobilenets.profile(next(Path("sweep/candidates").glob("*-int8.onnx")))["int8"]
    plain, small = sweep["candidates"]
    rows = [
        row | {"width": width, "latency_ms": width * (60 if row["int8"] else 100)}
        for row in (plain, small)
        for width in (0.25, 0.5)
    ]
    timings = text("device.json", json.dumps({"candidates": [row | {"backbone": "v1"} for row in rows]}))
    options = TINY | {"backbone": "v1", "width": None, "data": kinds, "epochs": 1, "budget_ms": 40}
    for int8, width in ((False, 0.25), (True, 0.5)):
        model = mobilenets.classify(timings=timings, budget_int8=int8, **options).model
        assert torch.load(model)["backbone"]["width"] == width
        assert ("export it with --int8" in capsys.readouterr().err) == int8
    with pytest.raises(UserError, match="has no INT8 model"):
        mobilenets.classify(timings=text("old.json", json.dumps({"candidates": [plain]})), budget_int8=True, **options)


def test_a_budget_is_timed_on_this_machine_with_the_datas_classes(kinds, monkeypatch):
    timed, timing_of = [], budget.timing_of
    monkeypatch.setattr(budget, "timing_of", lambda own: timed.append(own.description) or timing_of(own))
    result = mobilenets.classify(data=kinds, budget_ms=5000, epochs=1, **TINY)
    assert [len(own.heads["classify"].classes) for own in timed] == [4]
    assert "within its budget of 5000 ms" in mobilenets.export(result.model)["remarks"][0]


def test_a_detector_that_finds_nothing_is_not_verified_by_that(trained, shapes, monkeypatch):
    content = torch.load(trained.model)
    content["heads"]["detect"]["settings"]["threshold"] = 1.0
    for name, tensor in content["tensors"].items():
        tensor -= 4 * ("scorers" in name and name.endswith("bias"))
    torch.save(content, "mute.pt")
    result = mobilenets.export("mute.pt", out="mute.onnx")
    assert result["heads"]["detect"]["agreement"] is None and "faintest boxes" in result["remarks"][0]
    with pytest.raises(UserError, match=r"finds nothing.*cannot be verified"):
        mobilenets.export("mute.pt", int8=True, data=shapes)
    monkeypatch.setattr(
        "mobilenets.tasks.detection.head.DetectionHead.exported",
        lambda _, own, size: (own[0][:, :, 0] / size.width / 2, own[1]),
    )
    with pytest.raises(UserError, match="nothing was written"):
        mobilenets.export("mute.pt", out="wrong.onnx")


def test_extra_boxes_drift_as_much_as_missing_ones():
    two = Boxes(np.array([[0, 0, 9, 9.0], [20, 20, 29, 29]]), np.array([0.9, 0.9]), np.array([0, 0]))
    one, drift = two.where(slice(1)), Detections().drift
    assert drift([one], [two]) == drift([two], [one]) == pytest.approx(0.5) and drift([two], [two]) == 0


def test_converting_in_a_thread_leaves_the_programs_output_alone(capfd):
    inside, done = threading.Event(), threading.Event()

    def convert():
        with quietly():
            inside.set()
            done.wait()

    (thread := threading.Thread(target=convert)).start()
    inside.wait()
    print("out")
    print("err", file=sys.stderr)
    os.write(2, b"raw\n")
    done.set()
    thread.join()
    assert capfd.readouterr() == ("out\n", "err\nraw\n")
