"""Resuming, and never losing what exists."""

import errno
import os
import shutil
import signal
from pathlib import Path

import filelock
import pytest
import torch
from builders import TINY, picture, text, yolo

import mobilenets
from mobilenets import UserError
from mobilenets.engine import loop
from mobilenets.tasks.detection.targets import DetectionTargets

SHORT = TINY | {"data": "set", "epochs": 4, "batch_size": 2}


@pytest.fixture(autouse=True)
def small_set(in_scratch_folder):
    yolo("set", {"train": 5, "valid": 1})


def stopped_run(stop, error, **options):
    """Calls `stop` in the middle of the fifth step."""
    losses, calls = DetectionTargets.losses, []

    def counted_losses(*arguments):
        calls.append(None)
        if len(calls) == 5:
            stop(patch)
        return losses(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(error):
        patch.setattr(DetectionTargets, "losses", counted_losses)
        mobilenets.detect(out="run", **SHORT | options)


def ctrl_c(_):
    signal.raise_signal(signal.SIGINT)


def crash(_):
    raise MemoryError


def fill_the_disk(patch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(os, "fsync", refuse)


@pytest.mark.parametrize(
    ("stop", "error", "options"),
    [
        (ctrl_c, KeyboardInterrupt, {}),
        (crash, MemoryError, {"framework": "frcnn300", "proposals": 5}),
        (fill_the_disk, UserError, {"framework": "ssd300", "recipe": "paper"}),
    ],
)
def test_a_resumed_run_ends_where_an_unbroken_one_does(stop, error, options, monkeypatch, capsys):
    unbroken = mobilenets.detect(out="unbroken", **SHORT | options)
    if stop is not ctrl_c:
        monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    stopped_run(stop, error, **options)
    resumed = mobilenets.detect(out="run", resume=True, device="cpu")
    assert f"Resuming at step {5 if stop is ctrl_c else 4} " in capsys.readouterr().err
    torch.testing.assert_close(*(torch.load(run.model)["tensors"] for run in (unbroken, resumed)), rtol=0, atol=0)
    assert not list(Path("run").glob("*.partial"))


def test_another_seed_gives_other_weights():
    first, second = (torch.load(mobilenets.detect(seed=seed, **SHORT | {"epochs": 1}).model) for seed in (1, 2))
    assert not torch.equal(*(next(iter(run["tensors"].values())) for run in (first, second)))


def test_resume_refuses_other_flags_and_other_data_but_not_moved_data():
    stopped_run(ctrl_c, KeyboardInterrupt, seed=3)
    with pytest.raises(UserError, match="--epochs was 4, not 9"):
        mobilenets.detect(out="run", resume=True, epochs=9)
    with pytest.raises(UserError, match="--seed was 3, not 0"):
        mobilenets.detect(out="run", resume=True, seed=0)
    shutil.copytree("set", "moved")
    text("set/train/labels/0.txt", "1 0.5 0.5 0.2 0.25")
    with pytest.raises(UserError, match=r"data .* changed"):
        mobilenets.detect(out="run", resume=True)
    assert mobilenets.detect(resume=True, out="run", data="moved").model.exists()


def test_resume_needs_a_run():
    with pytest.raises(UserError, match="no run to resume"):
        mobilenets.detect(out="nothing", resume=True)
    assert not Path("nothing").exists()


def test_two_runs_cannot_share_a_folder():
    Path("run").mkdir()
    with filelock.FileLock("run/.lock"), pytest.raises(UserError, match="Another run is using"):
        mobilenets.detect(out="run", overwrite=True, **SHORT)


def test_nothing_is_overwritten_unasked_and_an_input_never():
    first = mobilenets.detect(out="run", **SHORT).model.read_bytes()
    text("mine.pt", "precious")
    text("run/notes.txt", "precious")
    for options, message in (
        ({"out": "run"}, "holds a run"),
        ({"out": "set"}, "data's own pictures"),
        ({"save": "mine.pt"}, "mine.pt exists"),
        ({"out": "mine.pt"}, "not a writable folder"),
        ({"save": "set/data.yaml", "overwrite": True}, "is an input"),
        ({"out": "run", "init": "run/model.pt", "overwrite": True}, "is an input"),
        ({"out": "run", "save": "run/state.pt", "overwrite": True}, "run's own files"),
        ({"out": "run", "data": "nowhere", "overwrite": True}, "does not exist"),
    ):
        with pytest.raises(UserError, match=message):
            mobilenets.detect(**SHORT | options)
    assert Path("run/model.pt").read_bytes() == first and Path("run/state.pt").exists()
    picture("run/predictions/holiday.jpg")
    assert mobilenets.detect(out="run", overwrite=True, seed=1, **SHORT).model.read_bytes() != first
    assert Path("mine.pt").read_text() == Path("run/notes.txt").read_text() == "precious"
    assert Path("run/predictions/holiday.jpg").exists()


def test_a_run_folder_inside_the_data_is_not_read_as_data():
    text("set/data.yaml", "names: [cat]")
    before = mobilenets.inspect(data="set")
    mobilenets.detect(out="set/runs/first", **SHORT)
    assert mobilenets.inspect(data="set") == before


def test_a_runs_config_repeats_it_from_anywhere(monkeypatch):
    first = mobilenets.detect(out="run", **SHORT)
    expected = torch.load(first.model)["tensors"]
    monkeypatch.chdir("set")
    again = mobilenets.detect(config="../run/config.toml", out="../again", device="cpu")
    torch.testing.assert_close(torch.load(again.model)["tensors"], expected, rtol=0, atol=0)


def test_a_finished_model_is_never_replaced_by_resuming(classifier, kinds):
    shutil.copytree(kinds, "other")
    next(Path("other/train/star").iterdir()).unlink()
    frozen = mobilenets.classify(data=kinds, init=classifier.model, freeze_backbone=True, out="frozen").model
    whole = mobilenets.detect(out="run", **SHORT).model
    before = frozen.read_bytes(), whole.read_bytes()
    with pytest.raises(UserError, match=r"data .* changed"):
        mobilenets.classify(data="other", out="frozen", resume=True)
    Path("run/state.pt").unlink()
    for _ in range(2):  # the second time as format version 1 left it
        with pytest.raises(UserError, match=r"has ended, and has no state\.pt"):
            mobilenets.detect(out="run", resume=True)
        Path("run/run.json").unlink(missing_ok=True)
    assert (frozen.read_bytes(), whole.read_bytes()) == before
    assert mobilenets.classify(out="frozen", resume=True).model == frozen


def test_two_runs_with_one_save_both_keep_their_models(monkeypatch, capsys):
    stopped_run(ctrl_c, KeyboardInterrupt, save="best.pt")
    second = mobilenets.detect(out="second", save="best.pt", seed=1, **SHORT).model.read_bytes()
    with pytest.raises(UserError, match="not this run's model"):
        mobilenets.detect(out="run", resume=True)
    assert mobilenets.detect(out="run", resume=True, save="first.pt").model.exists()
    assert mobilenets.detect(out="second", resume=True).model.read_bytes() == second
    losses = DetectionTargets.losses
    monkeypatch.setattr(DetectionTargets, "losses", lambda *given: text("late.pt", "another run's") and losses(*given))
    assert mobilenets.detect(out="third", save="late.pt", **SHORT).model == Path("third/model.pt")
    assert Path("late.pt").read_text() == "another run's" and "so the model goes to" in capsys.readouterr().err


def test_an_overwritten_runs_model_does_not_stay_beside_the_new_scores():
    mobilenets.detect(out="run", **SHORT)
    with pytest.raises(UserError, match="is an input"):
        mobilenets.detect(out="run", overwrite=True, save="other.pt", init="run/model.pt", data="set")
    mobilenets.detect(out="run", overwrite=True, save="other.pt", **SHORT)
    assert Path("other.pt").exists() and not Path("run/model.pt").exists()


def test_a_run_folder_hides_no_class(kinds):
    shutil.copytree(kinds, "kinds")
    before = mobilenets.inspect(data="kinds")
    with pytest.raises(UserError, match="holds the data's own pictures"):
        mobilenets.classify(data="kinds", out="kinds/train/star", **TINY)
    run = mobilenets.classify(data="kinds", out="kinds/train/star/run", epochs=1, **TINY).folder
    shutil.copytree(run, "kinds/train/circle", dirs_exist_ok=True)  # as an earlier release allowed
    assert mobilenets.inspect(data="kinds") == before


def test_training_leaves_the_callers_torch_as_it_was():
    state = torch.manual_seed(7).get_state()
    with torch.inference_mode():
        first = mobilenets.detect(**SHORT)
    with torch.no_grad():
        second = mobilenets.detect(**SHORT)
        assert not torch.is_grad_enabled() and torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(*(torch.load(run.model)["tensors"] for run in (first, second)), rtol=0, atol=0)
