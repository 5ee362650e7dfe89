import gc
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from builders import SMALL, coloured_blocks, text
from hypothesis import settings
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
runpy.run_path(str(ROOT / "run.py"))["load_package"]()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# With the converters imported, a full collection visits millions of objects, and tracing sets off many.
gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The real data sets, which are not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    from mobilenets.datasets.demo.scenes import write_demo_set

    root = tmp_path_factory.mktemp("shapes")
    write_demo_set(root, {"train": 48, "val": 12, "test": 4})
    return root


@pytest.fixture(scope="session")
def trained(shapes, tmp_path_factory):
    """A small default detector that has learnt to find the shapes."""
    import mobilenets

    out = tmp_path_factory.mktemp("trained")
    return mobilenets.detect(
        data=shapes, out=out, weights="none", backbone="v1-shallow", width=0.25, resolution=96, epochs=90
    )


@pytest.fixture(scope="session")
def blocks(tmp_path_factory):
    return coloured_blocks(tmp_path_factory.mktemp("blocks"))


@pytest.fixture(scope="session")
def tints(tmp_path_factory):
    """Classes that even random features tell apart."""
    root, random = tmp_path_factory.mktemp("tints"), np.random.default_rng(0)
    for split, count in (("train", 32), ("val", 8)):
        for name, tint in zip(("red", "green", "blue"), np.eye(3, dtype=np.uint8), strict=True):
            (root / split / name).mkdir(parents=True)
            for number in range(count):
                pixels = random.integers(0, 100, (6, 6, 3), np.uint8) + 150 * tint
                Image.fromarray(pixels).resize((48, 40)).save(root / split / name / f"{number}.png")
    return root


@pytest.fixture(scope="session")
def tinted_places(tints, tmp_path_factory):
    """A city for each tint. Frozen features would leave the demo's shapes near ties, which rounding decides."""
    root = shutil.copytree(tints, tmp_path_factory.mktemp("tinted") / "places")
    cities = {"red": "48.86,2.35", "green": "-33.87,151.21", "blue": "40.71,-74.01"}
    files = sorted(file.relative_to(root) for file in root.glob("*/*/*.png"))
    rows = (f"{file.as_posix()},{cities[file.parent.name]},{file.parts[0]}\n" for file in files)
    text(root / "photos.csv", "file,lat,lon,split\n" + "".join(rows))
    return root


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    """For features and frames. The hub's client has chosen its own cache by now."""
    import huggingface_hub.constants  # noqa: F401

    monkeypatch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


def labelled_set(name, writer):
    @pytest.fixture(scope="session", name=name)
    def fixture(tmp_path_factory):
        from mobilenets.datasets.demo import singles as demo

        root = tmp_path_factory.mktemp(name)
        getattr(demo, writer)(root, {"train": 192, "val": 48, "test": 8})
        return root

    return fixture


def trained_on(name, command, data, **options):
    @pytest.fixture(scope="session", name=name)
    def fixture(request, tmp_path_factory):
        import mobilenets

        places = {"data": request.getfixturevalue(data), "out": tmp_path_factory.mktemp(name)}
        return getattr(mobilenets, command)(**places, **SMALL | options)

    return fixture


kinds = labelled_set("kinds", "write_class_demo")
places = labelled_set("places", "write_place_demo")
looks = labelled_set("looks", "write_attribute_demo")
classifier = trained_on("classifier", "classify", "kinds", epochs=20)
# With several cells to a place, the best cell would be a near tie.
CELL_A_PLACE = {"most_photos": 60}
geolocator = trained_on("geolocator", "geolocate", "places", epochs=16, **CELL_A_PLACE)
block_finder = trained_on("block_finder", "detect", "blocks", epochs=30, resolution=64)
attributer = trained_on("attributer", "attributes", "looks", epochs=12)


@pytest.fixture(scope="session")
def onnx_detector(trained, tmp_path_factory):
    import mobilenets

    return Path(mobilenets.export(trained.model, out=tmp_path_factory.mktemp("exported") / "model.onnx")["file"])


@pytest.fixture(scope="session")
def every_head(trained, shapes, tints, tinted_places, looks, tmp_path_factory):
    """The detector with a head of each other task added, and a multitask file that names their data."""
    import mobilenets

    model = trained.model
    sets = {"detect": shapes, "classify": tints, "geolocate": tinted_places, "attributes": looks}
    for task, data in list(sets.items())[1:]:
        own = CELL_A_PLACE if task == "geolocate" else {}
        model = getattr(mobilenets, task)(data=data, init=model, out=tmp_path_factory.mktemp(task), **own).model
    tables = (f"[heads.{task}]\ntask = '{task}'\ndata = '{data}'\n" for task, data in sets.items())
    return model, text(model.with_name("tasks.toml"), "".join(tables))


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(
        ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    )
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, folder / "source"]
    subprocess.run(build, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(autouse=True)
def short_timings(monkeypatch):
    monkeypatch.setattr("mobilenets.inference.timing.TIMING_SECONDS", 0)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its status, output and errors."""
    from mobilenets.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run
