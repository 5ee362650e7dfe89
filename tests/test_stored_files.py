"""Files written by earlier releases must open, whole, for good. Never regenerate those in stored/."""

import json
import shutil

import numpy as np
import pytest
from builders import ROOT

import mobilenets

VERSION_1 = ROOT / "tests/stored/version-1"


@pytest.mark.parametrize("framework", ["anchorfree", "ssd300", "frcnn300"])
def test_a_version_1_model_gives_the_detections_it_gave(framework):
    expected = json.loads((VERSION_1 / "detections.json").read_text())[framework]
    found = mobilenets.load(VERSION_1 / f"{framework}.pt", threshold=0)(VERSION_1 / "photo.png").detections[:3]
    assert [detection.label for detection in found] == [row["label"] for row in expected]
    np.testing.assert_allclose([detection.score for detection in found], [row["score"] for row in expected], atol=1e-3)
    np.testing.assert_allclose([detection.box for detection in found], [row["box"] for row in expected], atol=0.1)


def test_a_version_1_run_resumes(capsys):
    shutil.copytree(VERSION_1, "stored")
    assert mobilenets.detect(out="stored/run", resume=True).model.exists()
    assert "Resuming at step 2 (50%)" in capsys.readouterr().err
