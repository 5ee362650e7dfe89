import csv
import json
import os
import shutil
import socket
import subprocess

import numpy as np
import pytest
import timm
import torch
from builders import RUN
from PIL import Image
from safetensors.torch import load_file, save_file

from mobilenets import UserError
from mobilenets.backbone.checkpoints import DownloadError, read_checkpoint
from mobilenets.backbone.classifier import published_classifier
from mobilenets.backbone.pretrained import published_weights, starting_backbone


def random_timm_model(name, folder=None):
    """Random weights with lively batch norms, saved as the hub lays them out."""
    torch.manual_seed(0)
    model = timm.create_model(name)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            module.weight.data.uniform_(0.5, 1.5)
            module.bias.data.normal_(0, 0.3)
    model(torch.randn(4, 3, 64, 64))
    if folder:
        save_file(model.state_dict(), folder / "model.safetensors")
        settings = {"architecture": name, "pretrained_cfg": {"mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.4]}}
        (folder / "config.json").write_text(json.dumps(settings))
    return model.eval()


def centre_crops(paths):
    crops = []
    for image in (Image.open(path).convert("RGB") for path in paths):
        left, top = (image.width - 224) // 2, (image.height - 224) // 2
        crops.append(np.asarray(image.crop((left, top, left + 224, top + 224))))
    return torch.from_numpy(np.stack(crops))


@pytest.mark.parametrize(("architecture", "name"), [("mobilenetv1_100", "v1"), ("mobilenetv4_conv_small", "v4-small")])
def test_timm_weights_give_timms_features(architecture, name, tmp_path):
    theirs = random_timm_model(architecture, tmp_path)
    ours, origin, _ = starting_backbone(None, None, str(tmp_path), default="v2")
    pixels = torch.randint(256, (2, 70, 70, 3), dtype=torch.uint8)
    normalised = (pixels / 255 - torch.tensor([0.4, 0.5, 0.6])) / torch.tensor([0.2, 0.3, 0.4])
    assert (ours.spec.name, origin) == (name, "pretrained")
    expected = theirs.forward_features(normalised.permute(0, 3, 1, 2))
    assert (ours.eval()(pixels)[32] - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("width", [1.0, 0.25])
def test_googles_weights_give_the_reference_predictions(shared, width):
    folder = shared / "weights" / f"mobilenet_v1_{width}_224"
    backbone, _, _ = starting_backbone(None, None, str(folder), default="v4-small")
    rows = list(csv.DictReader((folder / "reference_predictions.csv").read_text().splitlines()))
    tensors = load_file(folder / "model.safetensors")
    with torch.no_grad():
        batches = centre_crops(shared / "classify/imagenet-sample" / row["file"] for row in rows).split(8)
        features = torch.cat([backbone.eval()(batch)[32].mean((2, 3)) for batch in batches])
    logits, outputs = (features @ tensors["classifier.weight"].T + tensors["classifier.bias"]).max(1)
    assert backbone.spec.width == width
    assert outputs.tolist() == [int(row["top1_output_index"]) for row in rows]
    assert logits.tolist() == pytest.approx([float(row["top1_logit"]) for row in rows], abs=2e-3)


def test_the_default_backbone_loads_from_the_hub():
    try:
        checkpoint = read_checkpoint(published_weights("v4-small", 1))
    except DownloadError:
        pytest.skip("needs the Hugging Face hub")
    backbone, _, _ = starting_backbone(None, None, "auto", default="v4-small")
    assert torch.equal(next(backbone.parameters()), checkpoint.tensors["conv_stem.weight"])
    assert backbone.spec.mean == (0.485, 0.456, 0.406)


def test_a_narrow_backbone_keeps_the_channels_that_matter(tmp_path):
    wide = random_timm_model("mobilenetv1_100")
    for name, module in wide.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d) and name:
            module.weight.data[::2] = module.bias.data[::2] = 0
    wide.train()(torch.randn(4, 3, 64, 64))
    save_file(wide.state_dict(), "wide.safetensors")
    narrow, origin, _ = starting_backbone("v1", 0.5, "wide.safetensors", default="v1")
    pixels = torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)
    expected = wide.eval().forward_features((pixels / 127.5 - 1).permute(0, 3, 1, 2))[:, 1::2]
    assert origin == "inherited"
    assert (narrow.eval()(pixels)[32] - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize(
    ("architecture", "name", "width"),
    [
        ("mobilenetv1_100", "v1-shallow", 1),
        ("mobilenetv2_100", "v2", 0.75),
        ("mobilenetv3_large_100", "v3-large", 0.75),
        ("mobilenetv4_conv_small", "v4-small", 0.35),
    ],
)
def test_every_family_can_inherit(architecture, name, width, tmp_path):
    stem = random_timm_model(architecture, tmp_path).conv_stem.weight
    backbone, origin, _ = starting_backbone(name, width, str(tmp_path), default="v1")
    assert (backbone.spec.name, backbone.spec.width, origin) == (name, width, "inherited")
    assert all((stem == kept).flatten(1).all(1).any() for kept in next(backbone.parameters()))
    assert backbone(torch.zeros(2, 64, 64, 3))[32].isfinite().all()


@pytest.mark.parametrize(("name", "width"), [("v2", None), ("v1-full", None), ("v1", 1.5)])
def test_weights_of_another_architecture_are_refused(name, width, tmp_path):
    random_timm_model("mobilenetv1_100", tmp_path)
    with pytest.raises(UserError, match="--backbone v1 --width 1, or --weights none"):
        starting_backbone(name, width, str(tmp_path), default="v1")


def test_published_weights():
    assert published_weights("v1", 1) == published_weights("v1", 0.5) == "google/mobilenet_v1_1.0_224"
    assert published_weights("v2", 0.5) == "timm/mobilenetv2_050.lamb_in1k"
    assert published_weights("v2", 0.35) == "timm/mobilenetv2_100.ra_in1k"
    assert published_weights("resnet18", 1) == "timm/resnet18.a1_in1k"
    with pytest.raises(UserError, match="--weights none"):
        published_weights("v1-full", 1)


def test_a_failed_download_stops_the_run_with_flags_that_work(shapes, tmp_path):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{unserved.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path / "hub")}
        command = [*RUN, "detect", "--framework", "ssd300", "--data", shapes]
        done = subprocess.run(command, env=os.environ | hub, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "google/mobilenet_v1_1.0_224" in done.stderr and "--weights none" in done.stderr
    assert "Traceback" not in done.stderr and "Retrying" not in done.stderr
    assert not (tmp_path / "runs" / "detect").exists()


def test_weights_that_timm_cached_without_settings_keep_their_normalisation(tmp_path):
    name = "mobilenetv4_conv_small.e3600_r256_in1k"
    (folder := tmp_path / f"models--timm--{name}/snapshots/0").mkdir(parents=True)
    save_file(timm.create_model(name).state_dict(), folder / "model.safetensors")
    shutil.copy(folder / "model.safetensors", "bare.safetensors")
    for backbone, weights in ((None, str(folder)), (name, "bare.safetensors")):
        assert starting_backbone(backbone, None, weights, default="v2").backbone.spec.mean == (0.5, 0.5, 0.5)


def test_v1_with_a_layer_on_top_is_not_taken_for_plain_v1(tmp_path):
    random_timm_model("mobilenetv1_100h", tmp_path)
    backbone, _, checkpoint = starting_backbone(None, None, str(tmp_path), default="v1")
    assert (
        backbone.spec.name == "mobilenetv1_100h"
        and "conv_head.weight" in published_classifier(backbone, checkpoint).top
    )
