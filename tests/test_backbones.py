import copy

import pytest
import torch
from torch import nn

from mobilenets import UserError
from mobilenets.backbone.build import build_backbone
from mobilenets.backbone.classifier import build_top
from mobilenets.backbone.contract import BackboneSpec
from mobilenets.backbone.depthwise import fast_depthwise_gradients
from mobilenets.backbone.layers import SamePaddedConv
from mobilenets.engine.freezing import frozen_parts
from mobilenets.engine.model import Model
from mobilenets.engine.recipe import Recipe
from mobilenets.sizes import Size
from mobilenets.tasks.detection.frameworks import FRAMEWORKS

BACKBONES = ["v1", "v1-shallow", "v1-full", "v2", "v3-small", "v3-large", "v4-small"]
BACKBONES += ["resnet18", "tf_efficientnet_lite0", "regnetx_002", "convnext_atto"]


@pytest.mark.parametrize("name", BACKBONES)
def test_every_backbone_keeps_the_contract_and_carries_every_head(name):
    torch.manual_seed(0)
    backbone = build_backbone(BackboneSpec(name, 0.25 if name.startswith("v1") else 1))
    pixels = torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)
    maps = backbone(pixels)
    assert backbone.strides[-3:] == (8, 16, 32)
    assert {stride: tuple(features.shape) for stride, features in maps.items()} == {
        stride: (2, channels, 64 // stride, 64 // stride) for stride, channels in backbone.channels.items()
    }
    assert max(backbone(pixels, 16)) == 16
    top, features = build_top(backbone)
    assert top(maps[32]).shape == (2, features)

    model = Model(backbone, Size(75, 75))
    for framework in ("anchorfree", "ssd300", "frcnn300"):
        model.set_head(framework, FRAMEWORKS[framework].head(backbone, {"a": 1, "b": 2}))
    model.heads["frcnn300"].proposals = 3
    pixels = torch.randint(256, (2, 75, 75, 3), dtype=torch.uint8)
    with torch.no_grad():
        plain, folded = model.eval()(pixels), model.for_inference()(pixels)
    for boxes, scores in plain.values():
        assert scores.shape == (2, boxes.shape[1], 2) and boxes.isfinite().all()
    for framework in ("anchorfree", "ssd300"):
        torch.testing.assert_close(folded[framework], plain[framework], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["v1-shallow", "v3-small"])
def test_what_is_learnt_with_folded_norms_survives_unfolding(name):
    torch.manual_seed(0)
    model = Model(build_backbone(BackboneSpec(name, 0.5)), Size(64, 64))
    model.set_head("detect", FRAMEWORKS["ssd300"].head(model.backbone, {"a": 1}))
    pixels = torch.randint(256, (2, 64, 64, 3))
    model(pixels)
    next(module for module in model.backbone.stages[-1].modules() if isinstance(module, nn.BatchNorm2d)).weight.data[
        0
    ] = 0
    names, frozen = list(model.state_dict()), copy.deepcopy(model.backbone.stages[0].state_dict())
    with frozen_parts(model, Recipe("muon", 1, 1, 0, frozen_stride=4, frozen_norms=True)):
        for parameter in filter(lambda parameter: parameter.requires_grad, model.parameters()):
            parameter.data += 0.03 * torch.randn_like(parameter)
        learnt = model.eval().backbone(pixels)[32]
    assert (model.eval().backbone(pixels)[32] - learnt).norm() < 1e-4 * learnt.norm()
    assert list(model.state_dict()) == names
    torch.testing.assert_close(model.backbone.stages[0].state_dict(), frozen, rtol=0, atol=0)


def test_pixels_are_normalised_as_the_spec_says():
    backbone = build_backbone(BackboneSpec("v1", 0.25, mean=(0.1, 0.2, 0.3), std=(0.5, 0.25, 1)))
    backbone.stages[0] = nn.Identity()
    normalised = backbone(torch.tensor([[[[255, 0, 51]] * 2]], dtype=torch.uint8), last_stride=2)[2]
    torch.testing.assert_close(normalised[0, :, 0, 1], torch.tensor([1.8, -0.8, -0.1]))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (BackboneSpec("v9"), "v4-small"),
        (BackboneSpec("v2", 0.6), "0.5, 0.75, 1"),
        (BackboneSpec("test_vit"), "not a chain of convolutional stages"),
    ],
)
def test_an_impossible_backbone_is_refused_with_the_choices(spec, message):
    with pytest.raises(UserError, match=message):
        build_backbone(spec)


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(
    ("kind", "kernel", "stride", "padding"),
    [(nn.Conv2d, 3, 2, 1), (nn.Conv2d, 5, 1, 2), (nn.Conv2d, 5, 2, 2), (nn.Conv2d, 7, 1, 3), (SamePaddedConv, 3, 2, 0)],
)
def test_fast_depthwise_gradients_equal_pytorchs(kind, kernel, stride, padding, mixed):
    torch.manual_seed(0)
    plain = kind(16, 16, kernel, stride, padding, groups=16)
    fast = copy.deepcopy(plain)
    features = torch.randn(2, 16, 11, 14).to(memory_format=torch.channels_last).requires_grad_()
    expected = torch.autograd.grad(plain(features).square().sum(), [features, *plain.parameters()])
    with fast_depthwise_gradients(fast), torch.autocast("cpu", enabled=mixed):
        found = torch.autograd.grad(fast(features).float().square().sum(), [features, *fast.parameters()])
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() <= (0.02 if mixed else 1e-5) * theirs.norm()
