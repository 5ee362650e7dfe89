"""Runs every command and Python example of the manual, on tiny data and for one epoch."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import safetensors.torch
import timm
import torch
from builders import ROOT, SMALL, clip, coco, flags, picture, text, tiny_detr, video
from tiny_teachers import tiny_teacher

import mobilenets
from mobilenets.datasets.demo import singles as demo
from mobilenets.export import budget
from mobilenets.export.candidates import Candidate
from mobilenets.sizes import Size
from mobilenets.tasks.registry import training_commands

PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - {ROOT / "docs/benchmarks.md"})]
EXTRAS = {"litert": "litert_torch", ".mp4": "av"} | dict.fromkeys(
    ("detr", "siglip", "owl", "dino", "runs/cars"), "transformers"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("python run.py"))
    return [shlex.split(line, comments=True)[2:] for line in lines]


@pytest.fixture(scope="session")
def project(tmp_path_factory, trained, shapes):
    """The files that the manual speaks of."""
    root, sizes = tmp_path_factory.mktemp("project"), {"train": 8, "val": 4}
    for split in ("train", "valid", "test"):
        coco(root / "my-data" / split, {f"{split}{n}.jpg": [(1, [10, 10, 40, 40])] for n in range(3)}, {1: "dog"})
    demo.write_class_demo(root / "flowers", sizes)
    demo.write_place_demo(root / "trips", sizes)
    demo.write_attribute_demo(root / "faces", sizes)
    for name in ("photo.jpg", "web-flowers/star/1.jpg", *(f"photos/{n}.jpg" for n in range(6))):
        picture(root / name)
    for name in ("A/A_0001", "A/A_0002", "B/B_0001", "B/B_0002"):
        picture(root / f"lfw/{name}.jpg")
    text(root / "lfw/pairs.txt", "A 1 2\nB 1 2\nA 1 B 1\nA 2 B 2")
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 16 * 16, 4)).eval()
    torch.onnx.export(network, (torch.zeros(1, 3, 16, 16),), root / "sface.onnx", external_data=False, verbose=False)
    text(root / "tasks.toml", blocks(ROOT / "docs/multitask.md", "toml")[0])
    shutil.copy(trained.folder / "results-val.json", root / "results.json")
    shutil.copy(shapes / "val/_annotations.coco.json", root / "instances_val2017.json")
    shutil.copytree(ROOT / "recipes", root / "recipes")
    if find_spec("transformers"):
        tiny_detr(root / "facebook/detr-resnet-50", ["N/A", "person", "dog"])
        for family in ("siglip", "owl", "dino"):
            tiny_teacher(root / family, family)
    shutil.copytree(root / "flowers/train", root / "few")
    if find_spec("av"):
        video(root / "clip.mp4", root / "photo.jpg")
        clip(root / "street.mp4", still=0, moving=12)
    return root


@pytest.fixture(autouse=True)
def small_world(project, tmp_path, monkeypatch, own_cache):
    """A hub of untrained weights, and a sweep of one candidate."""

    def download(repository):
        name = "mobilenetv1_100" if repository.startswith("google") else repository.split("/")[1].split(".")[0]
        if not (weights := project / "hub" / name / "model.safetensors").exists():
            text(weights.with_name("config.json"), json.dumps({"architecture": name}))
            safetensors.torch.save_file(timm.create_model(name).state_dict(), weights)
        return weights

    shutil.copytree(project, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("hub"))
    monkeypatch.setattr("mobilenets.backbone.checkpoints._download", download)
    monkeypatch.setattr(budget, "USABLE_SHARE", 1000)
    monkeypatch.setattr("mobilenets.api.sweeping.candidates", lambda *_: [Candidate("v1", 0.25, Size(32, 32))])


def shortened(arguments):
    if arguments[0] not in training_commands() or "--resume" in arguments:
        return arguments + ["--tolerance", "1"] * (arguments[0] == "export")
    if "--minutes" in arguments:
        del arguments[arguments.index("--minutes") : arguments.index("--minutes") + 2]
    length = ["--epochs", "1"] if {"--data", "tasks.toml"} & set(arguments) else ["--minutes", "0.001"]
    return arguments + length + ["--resolution", "32"] * ("--init" not in arguments)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_a_pages_commands_run_in_their_order(page, cli, trained, shapes):
    listed = commands(page)
    if page.stem == "training":  # these go on from the README
        listed.insert(0, next(command for command in commands(PAGES[0]) if command[0] == "detect"))
    if page.stem in ("deployment", "other-runtimes"):
        shutil.copytree(trained.folder, "runs/mine")
        shutil.rmtree("my-data")
        shutil.copytree(shapes, "my-data")
    for arguments in listed:
        if not any(word in " ".join(arguments) and not find_spec(package) for word, package in EXTRAS.items()):
            status, _, errors = cli(*shortened(arguments))
            assert status == 0, f"{arguments}: {errors}"


def test_the_python_example_runs(capsys):
    exec(blocks(ROOT / "docs/python-api.md", "python")[0].replace("minutes=5", "epochs=1, resolution=32"), {})
    assert "model.pt" in capsys.readouterr().out and mobilenets.load("runs/detect/model.onnx")


USING_A_NEW_TASK = f"""
import json, runpy
runpy.run_path("source/run.py")["load_package"]()
import mobilenets
from mobilenets.cli.main import main

small, flags = {SMALL!r}, {list(map(str, flags(**SMALL)))!r}
assert main(["measure", "--data", "sizes", "--epochs", "25", *flags]) == 0
model, picture = "runs/measure/model.pt", "sizes/pictures/val0000.jpg"
exported = mobilenets.export(model, int8=True, data="sizes")
results = {{
    "scores": [mobilenets.evaluate(file, data="sizes")["r2"] for file in (model, exported["file"])],
    "line": next(mobilenets.predict(exported["file"], picture, draw="drawn")).as_dict(),
    "student": mobilenets.distill(teacher=model, data="sizes", epochs=25, **small).metrics["r2"],
    "joint": mobilenets.multitask("both.toml", epochs=20, **small).metrics["heads"]["size"]["r2"],
}}
print(json.dumps(results))
"""


def test_the_new_task_of_the_architecture_page_works_everywhere(looks, kinds):
    source, line = blocks(ROOT / "docs/architecture.md", "python")
    shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns(".*", "runs", "tests", "build", "__pycache__"))
    text("source/tasks/measure.py", source)
    registry = Path("source/tasks/registry.py")
    registry.write_text(registry.read_text().replace("TASKS = {\n", "TASKS = {\n" + line))
    shutil.copytree(looks, "sizes")
    table = Path("sizes/attributes.csv")
    table.write_text(table.read_text().replace("reddish", "value").replace(",0\n", ",-1\n"))
    text(
        "both.toml", f"heads.size = {{task='measure', data='sizes'}}\nheads.kind = {{task='classify', data='{kinds}'}}"
    )
    done = subprocess.run([sys.executable, "-c", USING_A_NEW_TASK], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout.splitlines()[-1])
    assert min(*results["scores"], results["student"], results["joint"]) > 0.3, results
    assert list(results["line"]) == ["image", "numbers"] and list(results["line"]["numbers"]) == ["measure"]
    assert "the mean" in done.stdout and Path("drawn/val0000.jpg").exists()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs/benchmarks.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        titles = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert target.exists() and anchor in [
            "",
            *(re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles),
        ], (file, anchor)
