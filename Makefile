PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
BIOME := npx --yes @biomejs/biome@2.3.8

.PHONY: run test lint bench calibrate

run: .venv/.app
	$(BIN)/flopsheet $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(BIOME) check --error-on-warnings --config-path=.ci pages benchmarks

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

calibrate: .venv/.app
	$(BIN)/python -m flopsheet.calibration $(ARGS)

.venv/.app: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Flopsheet needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.app
	$(INSTALL) --editable '.[dev]'
	touch $@
