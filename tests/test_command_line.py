"""Flags, options files, start-up and packaging."""

import json
import subprocess
import sys
import zipfile

import pytest
from builders import RUN, text, yolo

from mobilenets import UserError
from mobilenets.configuring import build_options
from mobilenets.options import DetectOptions


@pytest.mark.parametrize("arguments", [["--help"], ["detect", "--help"], ["inspect", "--data", "set"]])
def test_light_commands_never_import_torch(arguments):
    yolo("set", {"train": 1})
    done = subprocess.run([RUN[0], "-X", "importtime", *RUN[1:], *arguments], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "cyclopts" in imported and "torch" not in imported


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["detect", "--epochs", 1, "--minutes", 1], "not both"),
        (["detect", "--epochs", 0], "--epochs must lie between"),
        (["detect", "--minutes", "nan"], "--minutes must lie between"),
        (["detect", "--data", ""], "--data is empty"),
        (["detect", "--device", "tpu"], "This machine has"),
        (["detect", "--proposals", 5], "--proposals is for"),
        (["detect", "--weights", "gone.safetensors"], "does not exist"),
        (["detect", "--config", "gone.toml"], "gone.toml"),
        (["inspect", "--data", "gone"], "does not exist"),
        (["evaluate", "model.pt"], "MODEL --data FOLDER"),
        (["evaluate", "--results", "gone.json", "--annotations", "lost.json"], "lost.json"),
    ],
)
def test_a_mistake_ends_with_a_short_message(cli, arguments, message):
    status, output, errors = cli(*arguments)
    assert (status, output) == (1, "") and message in errors.splitlines()[-1]


def test_debug_shows_the_traceback(cli):
    with pytest.raises(UserError):
        cli("inspect", "--data", "gone", "--debug")


def test_inspect_counts_pictures_and_boxes(cli):
    yolo("set", {"train": 3, "valid": 2})
    summary = json.loads(cli("inspect", "--data", "set", "--json")[1])
    assert summary["format"] == "YOLO" and summary["splits"]["val"]["classes"] == {"cat": 2, "dog": 0}
    assert "Without a training example, so not learnt: dog" in cli("inspect", "--data", "set")[1]


def test_flags_win_over_a_config_file_whose_paths_are_its_own(tmp_path):
    config = text(
        tmp_path / "a/options.toml", '\ufeffdata = "pets"\nepochs = 5\nBatch-Size = 4\nseed = 2\nflip = false'
    )
    options = build_options(DetectOptions, {"config": config, "minutes": 1, "seed": 0})
    assert (options.data, options.batch_size, options.flip) == (str(tmp_path / "a/pets"), 4, False)
    assert (options.epochs, options.minutes, options.seed) == (None, 1, 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [("epoch = 3", "unknown option 'epoch'"), ('epochs = "many"', "--epochs cannot be"), ("epochs =", "line 1|end of")],
)
def test_a_bad_config_file_is_explained(content, message):
    with pytest.raises(UserError, match=message):
        build_options(DetectOptions, {"config": text("options.toml", content)})


def test_the_wheel_holds_one_package_that_works_outside_the_checkout(tmp_path, wheel, trained, shapes):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert "mobilenets/tasks/geolocation/coastlines.json" in names
    assert {name.partition("/")[0] for name in names} == {"mobilenets"}
    assert not [name for name in names if name.split("/")[1] in ("run.py", "setup.py", "tests", "benchmarks")]
    program = (
        "import sys, mobilenets;"
        "print(mobilenets.detect(data=sys.argv[1], init=sys.argv[2], epochs=1).report.exists(), mobilenets.__file__)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, shapes, trained.model], cwd="site", capture_output=True, text=True
    )
    assert done.stdout.split() == ["True", str(tmp_path / "site/mobilenets/__init__.py")], done.stderr
