"""Runs the command line from a checkout, without installing the package."""

import importlib
import importlib.util
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def load_package() -> None:
    """Makes this folder importable as `mobilenets`, whatever the folder is called."""
    # Left on the path, our datasets/ and tasks/ would shadow other people's packages.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
    spec = importlib.util.spec_from_file_location("mobilenets", ROOT / "__init__.py")
    assert spec and spec.loader
    sys.modules["mobilenets"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


if __name__ == "__main__":
    load_package()
    try:
        cli = importlib.import_module("mobilenets.cli.main")
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. Run `make install`, then `source .venv/bin/activate`; or run `pip install .`")
    sys.exit(cli.main())
