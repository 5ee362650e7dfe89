"""Video as `--data`."""

from pathlib import Path

import pytest
from builders import TINY, clip, picture, text

import mobilenets
from mobilenets import UserError
from mobilenets.datasets import frames
from mobilenets.datasets.labels.none import UNLABELLED
from mobilenets.datasets.reading import read_labels
from mobilenets.datasets.splits import with_validation
from mobilenets.options import DataOptions

pytest.importorskip("av")
pytestmark = pytest.mark.usefixtures("own_cache")


def numbers(data):
    dataset = with_validation(read_labels(data, UNLABELLED, DataOptions()))
    return {split: [int(file[-11:-4]) for file in part.files] for split, part in dataset.splits.items()}


def test_frames_that_differ_are_taken_and_the_end_is_held_out_after_a_gap():
    assert numbers(clip("a.mp4")) == {"train": [0, *range(30, 60)], "val": list(range(62, 70))}
    assert "the frames of" in mobilenets.inspect(data="a.mp4")["read"]
    assert numbers(clip("a.mp4", still=10))["val"] == list(range(42, 50))


def test_every_video_of_a_folder_is_on_both_sides_and_a_long_one_is_thinned_evenly(monkeypatch):
    monkeypatch.setattr(frames, "MOST_FRAMES", 10)
    monkeypatch.setattr(frames, "MOST_OF_ONE", 5)
    clip("clips/a.mp4", 0)
    clip("clips/a.AVI", 0, colour=(60, 90, 240))
    found = numbers("clips")
    assert len(found["train"]) == 8 and len(found["val"]) == 2 and min(found["val"]) >= 32 > max(found["train"]) >= 20


def test_what_is_no_usable_video_is_named():
    with pytest.raises(UserError, match="cannot be read as a video"):
        numbers(text("bad.mp4", "no video"))
    with pytest.raises(UserError, match=r"is video.*distill"):
        mobilenets.detect(data=clip("a.mp4"))
    clip("mixed/a.mp4")
    picture("mixed/1.jpg")
    assert "a.mp4" in str(mobilenets.inspect(data="mixed")["findings"])


def test_a_student_learns_from_a_video_and_resumes(block_finder):
    result = mobilenets.distill(teacher=block_finder.model, data=clip("a.mp4"), teacher_threshold=0.1, epochs=1, **TINY)
    assert result.metrics["teacher_counts"]["red"] > 20 and any("end of each video" in own for own in result.remarks)
    assert mobilenets.distill(out=result.folder, resume=True).metrics["AP"] == result.metrics["AP"]


def test_labels_for_a_video_come_with_its_frames(block_finder):
    mobilenets.predict(block_finder.model, clip("a.mp4"), threshold=0.1, save_labels="out/labels.json")
    splits = mobilenets.inspect(data="out")["splits"]
    assert len(list(Path("out/labels-frames").glob("*.jpg"))) == 41 and splits["train"]["classes"]["red"] > 10
    with pytest.raises(UserError, match="labels-frames exists"):
        mobilenets.predict(block_finder.model, "a.mp4", save_labels="out/labels.csv")
