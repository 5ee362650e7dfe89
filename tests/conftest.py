import runpy
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[1]
runpy.run_path(str(ROOT / "run.py"))["load_package"]()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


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
    from mobilenets.datasets.detection.demo import write_demo_set

    root = tmp_path_factory.mktemp("shapes")
    write_demo_set(root, {"train": 48, "val": 12, "test": 4})
    return root


@pytest.fixture(scope="session")
def trained(shapes, tmp_path_factory):
    """A small default detector that has learnt to find the shapes."""
    import mobilenets

    out = tmp_path_factory.mktemp("trained")
    return mobilenets.detect(
        data=shapes, out=out, weights="none", backbone="v1-shallow", width=0.25, resolution=96, epochs=50
    )


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its status, output and errors."""
    from mobilenets.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run
