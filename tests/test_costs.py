"""The paper's cost figures, counted from the real modules."""

import json

import pytest
from torch import nn, zeros

import mobilenets
from mobilenets.backbone.cost import count_cost


@pytest.mark.parametrize(
    ("options", "million_mult_adds", "million_parameters"),
    [
        ({}, 569, 4.2),
        ({"width": 0.75}, 325, 2.6),
        ({"width": 0.5}, 149, 1.3),
        ({"width": 0.25}, 41, 0.5),
        ({"resolution": 192}, 418, 4.2),
        ({"resolution": 160}, 291, 4.2),  # the paper prints 290
        ({"resolution": 128}, 186, 4.2),
        ({"width": 0.5, "resolution": 160}, 77, 1.3),  # the paper prints 76
        ({"backbone": "v1-full"}, 4867, 29.3),  # the paper prints 4,866
        ({"backbone": "v1-shallow"}, 307, 2.9),
        ({"classes": 120}, 568, 3.3),
    ],
)
def test_classifier_costs(options, million_mult_adds, million_parameters):
    profile = mobilenets.profile(**options)
    assert round(profile["mult_adds"] / 1e6) == million_mult_adds
    assert round(profile["parameters"] / 1e6, 1) == million_parameters


def test_shares_by_kind_of_layer():
    profile = mobilenets.profile()
    layers = profile["layers"]
    weights = profile["parameters"] - layers["other"]["parameters"] - 1000  # the paper leaves out norms and biases
    for kind, mult_adds, parameters in (
        ("pointwise", 94.86, 74.59),
        ("depthwise", 3.06, 1.06),
        ("linear", 0.18, 24.33),
    ):
        assert 100 * layers[kind]["mult_adds"] / profile["mult_adds"] == pytest.approx(mult_adds, abs=0.005)
        assert 100 * layers[kind]["parameters"] / weights == pytest.approx(parameters, abs=0.03)


@pytest.mark.parametrize(
    ("channels", "side", "separable", "millions"),
    [(512, 14, False, 462.4), (512, 14, True, 52.3), (384, 14, True, 29.6), (384, 10, True, 15.1)],
)
def test_cost_of_one_layer(channels, side, separable, millions):
    layer = nn.Sequential(nn.Conv2d(channels, channels, 3, padding=1, groups=channels if separable else 1))
    layer.append(nn.Conv2d(channels, channels, 1) if separable else nn.Identity())
    cost = count_cost(layer, lambda: layer(zeros(1, channels, side, side)))
    assert round(cost.mult_adds.total() / 1e6, 1) == millions


def test_ssd_cost_through_the_command_line(cli):
    status, output, _ = cli("profile", "--framework", "ssd300", "--classes", 90, "--json")
    profile = json.loads(output)
    assert (status, profile["parameters"], round(profile["mult_adds"] / 1e6)) == (0, 6_819_839, 1237)
    assert profile["latency_ms"] > 0


@pytest.mark.parametrize(("framework", "billions"), [("frcnn300", 25.22), ("frcnn600", 30.49)])
def test_faster_rcnn_cost(framework, billions):
    profile = mobilenets.profile(framework=framework)
    assert round(profile["mult_adds"] / 1e9, 2) == billions
    assert profile["parameters"] == 6_065_995


def test_fewer_proposals_cost_less():
    assert mobilenets.profile(framework="frcnn300", proposals=30)["mult_adds"] < 25.22e9 / 5


def test_a_timm_classifier_has_its_published_size():
    assert mobilenets.profile(backbone="v2")["parameters"] == 3_504_872
