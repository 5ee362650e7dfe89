"""Input past a stated limit, and files from a stranger."""

import json
import os
from pathlib import Path

import pytest
import torch
from builders import TINY, coco, picture, text
from builders import read as read_set

import mobilenets
from mobilenets import UserError
from mobilenets.datasets import holding_out


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.json", '{"images":' + "[" * 200_000, "not a valid"),
        ("data.yaml", "names: " + "[" * 200_000, "data.yaml"),
        ("a.csv", "file," + ",".join(map(str, range(10_001))), "limit of 10,000"),
        ("a.csv", 'file,label\na.jpg,"' + "x" * 200_000, "quotation mark"),
        ("deep/" * 70 + "a.txt", "", "nested deeper"),
    ],
    ids=["json", "yaml", "columns", "cell", "folders"],
)
def test_input_past_a_limit_is_refused(file, content, message):
    picture("set/a.jpg")
    text(f"set/{file}", content)
    with pytest.raises(UserError, match=message):
        mobilenets.inspect(data="set")


@pytest.mark.parametrize(
    ("file", "command"), [("set/a.csv", ["inspect", "--data"]), ("a.onnx", ["profile"]), ("a.toml", ["multitask"])]
)
def test_an_enormous_file_is_not_read(cli, file, command):
    os.truncate(text(file, ""), 3 << 30)
    assert "larger than the limit" in cli(*command, file)[2]


def test_a_large_set_is_split_by_a_sample_and_skips_bad_pictures_when_met(monkeypatch, capsys):
    for name, value in {"MOST_DIVIDED": 79, "SAMPLED": 20, "RUN": 10}.items():
        monkeypatch.setattr(holding_out, name, value)
    monkeypatch.setattr("mobilenets.tasks.trainer.CHECKED_FIRST", 10)
    for number in range(80):
        picture(f"set/{'ab'[number % 2]}/{number}.jpg")
    dataset = read_set("classes", "set")
    assert 0 < len(dataset.splits["val"]) < 10 and not set(dataset.splits["val"].files) & set(
        dataset.splits["train"].files
    )
    broken = text(next(file for file in dataset.splits["train"].files if "/7" in file), "no picture")
    mobilenets.classify(data="set", epochs=1, **TINY)
    assert f"Skipped: {broken}" in capsys.readouterr().err


def test_a_strangers_names_write_nothing_outside_the_run(classifier):
    for split in ("train", "valid"):
        labels = coco(f"set/{split}", {"a.jpg": [(1, [10, 10, 30, 30])]})
        labels.write_text(labels.read_text().replace("a.jpg", "../../../a.jpg"))
    mobilenets.detect(data="set", out="run", epochs=1, **TINY)
    assert sorted(path.name for path in Path().iterdir()) == ["run", "set"]
    content = torch.load(classifier.model)
    torch.save(content | {"heads": {"/x": content["heads"]["classify"]}}, "odd.pt")
    with pytest.raises(UserError, match="damaged"):
        mobilenets.load("odd.pt")


def test_an_unforeseen_error_is_short_too(cli, monkeypatch):
    monkeypatch.setattr("mobilenets.api.inspection.recognise", lambda *_: json.loads("{"))
    status, _, errors = cli("inspect", "--data", ".")
    assert status == 1 and "--debug" in errors and "Traceback" not in errors
