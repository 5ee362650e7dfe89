PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev,video,transformers

.PHONY: demo test install lint

demo: install
	$(VENV)/bin/python run.py detect --framework ssd300

test: install
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses 2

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
	$(VENV)/bin/python -m pip install --editable ".[$(EXTRAS)]" $(PIP_ARGS)
	touch $@
