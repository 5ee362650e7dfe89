"""INT8: equalising, rounding, and ONNX files whose inner layers all run in whole numbers."""

from collections import Counter

import numpy as np
import onnx
import pytest
import torch
from builders import ROOT, untrained
from hypothesis import given
from hypothesis import strategies as st

import mobilenets
from mobilenets.export.equalising import equalise
from mobilenets.export.graph import Graph
from mobilenets.export.onnx_file import OnnxConverter
from mobilenets.export.rounding import best_grid, fitted
from mobilenets.inference.runtimes import INPUT, onnx_runtime, onnx_session
from mobilenets.tasks.models import open_model

STORED = ROOT / "tests/stored/version-1"


def kernels(content):
    """How many of each kind ONNX Runtime runs, after it has fused what it can."""
    onnxruntime = onnx_runtime()
    settings = onnxruntime.SessionOptions()
    settings.optimized_model_filepath = "fused.onnx"
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    onnxruntime.InferenceSession(content, settings)
    return Counter(node.op_type.removeprefix("Fused") for node in onnx.load("fused.onnx").graph.node)


def mottled(model, count):
    coarse = np.random.default_rng(0).integers(256, size=(count, 8, 8, 3), dtype=np.uint8)
    rows, columns = (np.arange(side) * 8 // side for side in model.size[::-1])
    return np.ascontiguousarray(coarse[:, rows][:, :, columns])


@pytest.mark.parametrize(
    ("run", "data", "predictors"),
    [
        ("classifier", "kinds", 0),
        ("geolocator", "places", 0),
        ("attributer", "looks", 0),
        ("block_finder", "blocks", 6),
    ],
)
def test_int8_is_scored_on_held_out_pictures_and_leaves_only_predictors_in_float(request, run, data, predictors):
    run, data = request.getfixturevalue(run), request.getfixturevalue(data)
    result = mobilenets.export(run.model, out="small.onnx", int8=True, data=data)
    (head,) = result["heads"].values()
    assert head["split"] == "val" and head["trained"] == run.metrics[head["metric"]] and head["agreement"] > 0.9
    assert mobilenets.evaluate("small.onnx", data=data)[head["metric"]] == head["exported"]
    assert result["exported"]["bytes"] < 0.5 * result["trained"]["bytes"]
    assert kernels("small.onnx")["Conv"] == predictors and kernels("small.onnx")["QLinearConv"] > 10
    weights = [own for own in onnx.load("small.onnx").graph.initializer if own.data_type == onnx.TensorProto.INT8]
    assert max(np.abs(onnx.numpy_helper.to_array(own)).max() for own in weights) == 64  # more would overflow in AVX2


def test_faster_rcnn_keeps_one_copy_of_the_weights_that_all_proposals_use():
    model = open_model(STORED / "frcnn300.pt", proposals=60)
    pixels = mottled(model, 4)
    content = OnnxConverter(model, nms=False).in_int8(list(pixels))
    assert kernels(content)["Conv"] == 2 + 2 * 3  # the predictors, for two groups of proposals
    stored = [own for own in onnx.load_from_string(content).graph.initializer if len(own.dims) == 4]
    used = torch.nn.ModuleList([*model.backbone.stages[:-1], model.head("detect")])
    convs = [own for own in used.modules() if isinstance(own, torch.nn.Conv2d)]
    assert sum(own.data_type == onnx.TensorProto.INT8 for own in stored) == len(convs) - 5
    (scores,) = onnx_session(content).run(["scores"], {INPUT: pixels[:1]})
    expected = Graph(model, "onnx")(torch.tensor(pixels[:1]))["scores"].max().item()
    assert scores.max() == pytest.approx(expected, abs=0.02)


def test_an_int8_file_takes_any_batch(classifier, kinds):
    mobilenets.export(classifier.model, out="small.onnx", int8=True, any_batch=True, data=kinds)
    assert onnx.load("small.onnx").graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert kernels("small.onnx")["Conv"] == 0


@pytest.mark.parametrize("backbone", ["v1", "v3-small", "v4-small"])
def test_equalising_changes_the_weights_and_not_the_outputs(backbone):
    torch.manual_seed(0)
    model = untrained("attributes", backbone, None, 64)
    pixels = torch.from_numpy(mottled(model, 6))
    for _ in range(30):
        model.train()(pixels)
    module = OnnxConverter(model, nms=False).functional_graph()
    before, expected = [own.clone() for own in module.parameters()], module(pixels[:1])
    equalise(module, pixels.split(1))
    torch.testing.assert_close(module(pixels[:1]), expected, atol=1e-3, rtol=0)
    assert sum(not torch.allclose(*pair) for pair in zip(before, module.parameters(), strict=True)) > 3


@given(st.integers(0, 1000), st.floats(-3, 3), st.floats(0.1, 1e3))
def test_a_grid_holds_zero_exactly_and_its_values_closely(seed, shift, spread):
    values = spread * (torch.randn(4000, generator=torch.Generator().manual_seed(seed)) + shift)
    grid = best_grid([values])
    assert 0 <= grid.zero <= 255 and grid.rounded(torch.zeros(1)) == 0
    assert (grid.rounded(values) - values).std() < 0.02 * spread


def test_a_grid_for_nothing_but_zeros_has_a_scale():
    assert best_grid([torch.zeros(9)]).scale > 0


def test_fitted_weights_are_whole_and_beat_plain_rounding():
    torch.manual_seed(0)
    inputs, weight = torch.randn(1, 4000, 8) @ torch.randn(8, 40) + 1, torch.randn(1, 16, 40)
    wanted, steps = inputs @ weight.mT, weight.abs().amax(2, keepdim=True) / 7
    values, bias, scales = fitted(weight, inputs, wanted, 7, torch.zeros(1))
    whole = values / scales[:, None]
    assert torch.allclose(whole, whole.round(), atol=1e-4) and whole.round().abs().max() == 7
    plain = (weight / steps).round() * steps
    assert (inputs @ values.mT + bias - wanted).norm() < 0.7 * (inputs @ plain.mT - wanted).norm()


def test_a_very_wide_layer_is_rounded_plainly():
    torch.manual_seed(0)
    inputs, weight = torch.randn(1, 20, 100_000), torch.randn(1, 2, 100_000)
    values, _, scales = fitted(weight, inputs, inputs @ weight.mT, 127, torch.zeros(1))
    assert ((values - weight).abs() <= 0.501 * scales[:, None]).all()
