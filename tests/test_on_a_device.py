"""Prediction without torch, from streams, and from video."""

import itertools
import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from builders import ROOT, text, video
from packaging.requirements import Requirement
from PIL import Image

import mobilenets
from mobilenets.inference.video import read_frames


def installed_files(requirement, seen):
    requirement = Requirement(requirement)
    if requirement.name not in seen and (not requirement.marker or requirement.marker.evaluate({"extra": ""})):
        seen.add(requirement.name)
        found = metadata.distribution(requirement.name)
        yield from {
            found.locate_file(file.parts[0]) for file in found.files if file.parts[0] not in ("..", "__pycache__")
        }
        for dependency in found.requires or ():
            yield from installed_files(dependency, seen)


def test_the_device_install_predicts_and_profiles_without_torch(wheel, onnx_detector, trained, shapes):
    """The listed requirements are linked from this environment, so that the test needs no network."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--target", "site", wheel]
    subprocess.run(pip, check=True, capture_output=True)
    seen = set()
    for line in (ROOT / "requirements-device.txt").read_text().splitlines():
        for path in installed_files(line, seen) if line and line[0] != "#" else ():
            Path("site", path.name).symlink_to(path)

    def run(*arguments):
        program = "import sys; sys.path.insert(0, 'site'); from mobilenets.cli.main import main; sys.exit(main())"
        return subprocess.run([sys.executable, "-I", "-S", "-c", program, *arguments], capture_output=True, text=True)

    photo = shapes / "val/val0001.jpg"
    done = run("predict", onnx_detector, photo, "--json", "--draw", "drawn")
    assert "torch" not in seen and json.loads(done.stdout)["detections"], done.stderr
    assert json.loads(run("profile", onnx_detector.parent, "--out", "timed", "--json").stdout)["candidates"]
    assert "pip install ." in run("predict", trained.model, photo).stderr


def test_a_stream_holds_only_a_few_pictures(onnx_detector, trained):
    for model in (onnx_detector, trained.model):
        taken = itertools.count()
        endless = (np.zeros((8, 8, 3), np.uint8) for _ in taken)
        assert len(list(itertools.islice(mobilenets.load(model).stream(endless), 5))) == 5
        assert next(taken) < 300


def test_a_rotated_video_is_turned_upright_and_drawn(cli, onnx_detector, shapes):
    av = pytest.importorskip("av")
    upright = Image.open(shapes / "val/val0001.jpg").resize((256, 192))
    upright.transpose(Image.Transpose.ROTATE_90).save("turned.png")
    video("clip.mov", "turned.png")
    # The track's matrix, as a phone writes it for a quarter turn clockwise.
    content = bytearray(Path("clip.mov").read_bytes())
    start = content.index(b"tkhd") + 44
    content[start : start + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    Path("clip.mov").write_bytes(content)
    status, output, errors = cli(
        "predict", onnx_detector, text("bad.mp4", "no video"), "clip.mov", "--json", "--draw", "drawn"
    )
    lines = [json.loads(line) for line in output.splitlines()]
    assert (
        status == 1
        and "bad.mp4" in errors
        and [(line["frame"], line["seconds"]) for line in lines] == [(n, n / 10) for n in range(4)]
    )
    assert np.abs(next(read_frames(Path("clip.mov"))).pixels.astype(int) - upright).mean() < 5
    with av.open("drawn/clip.mp4") as container:
        assert [(frame.width, frame.height) for frame in container.decode()] == [(256, 192)] * 4
