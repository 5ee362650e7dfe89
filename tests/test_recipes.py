"""Each file in recipes/ loads and takes a few steps."""

import tomllib

import pytest
import torch
from builders import ROOT, picture, text, untrained, yolo

import mobilenets
from mobilenets.engine.model_file import model_bytes


@pytest.mark.parametrize("recipe", sorted((ROOT / "recipes").glob("*.toml")), ids=lambda path: path.stem)
def test_a_recipe_trains(recipe, monkeypatch):
    monkeypatch.setattr("mobilenets.api.training.write_report", lambda *_: None)
    command, subject, *_ = recipe.stem.split("-")
    options = {"config": recipe, "data": "set", "epochs": 1, "batch_size": 2, "weights": "none", "device": "cpu"}
    if command == "detect":
        yolo("set", {"train": 4, "val": 1})
        options |= {"proposals": 5} if "frcnn" in recipe.stem else {}
    else:
        files = [
            picture(f"set/{split}/{name}/{number}.jpg")
            for split in ("train", "val")
            for name in "ab"
            for number in range(2)
        ]
    if command == "geolocate":
        text(
            "set/photos.csv",
            "file,lat,lon,split\n" + "".join(f"{file},{n},5,{file.parts[1]}\n" for n, file in enumerate(files)),
        )
        options |= {"least_photos": 1}
    if command == "distill":
        teacher = untrained("attributes" if subject == "attributes" else "embed", "v1-shallow", 0.1, 32)
        (path := text("teacher.pt", "")).write_bytes(model_bytes(teacher))
        options |= {"teacher": path}
    result = getattr(mobilenets, command)(**options)
    model, wanted = torch.load(result.model), tomllib.loads(recipe.read_text())
    assert (model["backbone"]["name"], model["backbone"]["width"]) == (wanted["backbone"], wanted.get("width", 1))
    assert model["resolution"] == wanted.get("resolution", model["resolution"])
    assert all(tensor.isfinite().all() for tensor in model["tensors"].values())
