PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test install lint

demo: install
	$(VENV)/bin/python run.py detect --framework ssd300

test: install
	$(VENV)/bin/pytest

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	@# The checkers need a folder that is named as the package is.
	@bin="$$(cd $(VENV)/bin && pwd)" && links="$$(mktemp -d)" && trap 'rm -r "$$links"' EXIT && \
	ln -s "$(CURDIR)" "$$links/mobilenets" && cd "$$links" && \
	"$$bin/mypy" --config-file mobilenets/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" -p mobilenets && \
	"$$bin/lint-imports" mobilenets/pyproject.toml --no-cache --no-logo

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --editable ".[dev]" $(PIP_ARGS)
	touch $@
