"""The start that the package holds for the default detector."""

import shutil
import zipfile

import pytest
import torch
from builders import coco

import mobilenets
from mobilenets import UserError
from mobilenets.backbone.checkpoints import DownloadError
from mobilenets.engine.starting import Start
from mobilenets.tasks.detection.anchorfree import AnchorFreeHead
from mobilenets.tasks.detection.pretrained import WEIGHTS, pretrained_detector, start_head

QUICK = {"epochs": 1, "resolution": 64, "device": "cpu"}


@pytest.fixture(autouse=True)
def without_the_hub(monkeypatch):
    def refuse(repository):
        raise DownloadError(f"{repository} was asked for.")

    monkeypatch.setattr("mobilenets.backbone.checkpoints._download", refuse)


@pytest.fixture
def pets():
    for split in ("train", "valid"):
        boxes = {f"{split}{number}.jpg": [(1 + number % 2, [10, 10, 40, 40])] for number in range(4)}
        coco(f"pets/{split}", boxes, {1: "Dog", 2: "axolotl"})
    return "pets"


def test_the_wheel_holds_it_within_4_mb_and_without_a_record_of_pictures(wheel):
    assert 0 < zipfile.ZipFile(wheel).getinfo("mobilenets/tasks/detection/pretrained.pt").file_size < 4e6
    assert torch.load(WEIGHTS)["heads"]["detect"]["trained_on"] is None


def test_it_is_the_one_that_stored_runs_began_from():
    """Other weights need a new format version, under which runs of version 4 still get these."""
    assert Start(pretrained_detector(), "pretrained").fingerprint().startswith("c424ca7d0db1967a")


def test_it_learns_at_once_without_a_download_and_resumes(blocks, capsys):
    result = mobilenets.detect(data=blocks, **QUICK | {"epochs": 8})
    assert result.metrics["AP50"] > 0.8 and "pretrained together" in capsys.readouterr().err
    assert mobilenets.detect(out=result.folder, resume=True).metrics["AP"] == result.metrics["AP"]


def test_a_class_starts_from_its_name_or_from_the_mean():
    model = pretrained_detector()
    pretrained, head = model.head("detect"), AnchorFreeHead(model.backbone, {"axolotl": 1, "Dog": 2}, layout=2)
    assert start_head(head, pretrained) == ["Dog"]
    for ours, theirs in zip(head.class_rows(), pretrained.class_rows(), strict=True):
        torch.testing.assert_close(ours, torch.stack([theirs.mean(0), theirs[pretrained.classes.index("dog")]]))
    torch.testing.assert_close(head.towers.state_dict(), pretrained.towers.state_dict())


def test_it_finds_the_person_in_a_photo_that_it_has_not_seen(shared):
    scores = mobilenets.evaluate(WEIGHTS, data=shared / "detect/coco-mini")
    assert scores["split"] == "val" and scores["per_class"]["person"]["AP50"] > 0.25


def test_a_detectors_student_starts_from_it(block_finder, blocks, capsys):
    shutil.copytree(blocks, "plain", ignore=shutil.ignore_patterns("*.json", "*.txt", "*.yaml"))
    mobilenets.distill(teacher=block_finder.model, data="plain", **QUICK)
    assert "pretrained together" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "timm/mobilenetv4_conv_small.e2400_r224_in1k"},
        {"backbone": "v3-small"},
        {"width": 0.5},
        {"framework": "ssd300"},
        {"recipe": "paper"},
    ],
    ids=str,
)
def test_flags_choose_other_weights(pets, options):
    with pytest.raises(UserError, match="was asked for"):
        mobilenets.detect(data=pets, **QUICK | options)


def test_a_budget_needs_no_download_for_it(pets, capsys):
    mobilenets.detect(data=pets, budget_ms=5000, backbone="v4-small", width=1, **QUICK)
    assert "pretrained together" in capsys.readouterr().err


def test_the_demo_trains_from_scratch(capsys):
    mobilenets.detect(minutes=0.001, resolution=32)
    assert "from scratch" in capsys.readouterr().err


def test_a_run_from_before_format_version_4_asks_for_its_own_weights(pets, monkeypatch):
    monkeypatch.setattr("mobilenets.engine.run_folder.FORMAT_VERSION", 3)
    with pytest.raises(UserError, match="was asked for"):
        mobilenets.detect(data=pets, **QUICK)
