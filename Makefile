PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
BIOME := npx --yes @biomejs/biome@2.3.8

.PHONY: run test test-slow test-walks test-old-sqlite lint bench calibrate trainer animation

run: .venv/.app
	$(BIN)/flopsheet $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest -m "not slow" --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

# Chromium, nginx, Slurm, a real trainer and fuzzing. A test is skipped if its program is missing.
# These tests often wait for a server, so three workers keep two cores busy.
test-slow: .venv/.dev .venv/node_modules/axe-core
	$(BIN)/python -m pytest -m "slow and not walk" --numprocesses 3 --dist loadgroup $(ARGS)

# Random walks through every control of every page. They are too long for CI.
test-walks: .venv/.dev
	$(BIN)/python -m pytest -m walk --numprocesses 2 $(ARGS)

# The tests that run SQL, on the SQLite of RHEL 8 and of RHEL 9. It needs Linux and micromamba.
OLD_SQLITE := 3.26 3.34
SQL_TESTS := tests/flopsheet/ledger tests/flopsheet/requests tests/flopsheet/prices/test_store.py \
	tests/test_stored_formats.py --ignore-glob='*_files.py'

test-old-sqlite: .venv/.dev $(OLD_SQLITE:%=.venv/sqlite-%)
	for version in $(OLD_SQLITE); do \
		OLD_SQLITE=$$version LD_LIBRARY_PATH=$(CURDIR)/.venv/sqlite-$$version/lib PYTHONPATH=$(CURDIR)/.ci/old_sqlite \
		$(BIN)/python -m pytest -m "not slow" --numprocesses auto --maxprocesses 8 $(SQL_TESTS) $(ARGS) || exit 1; \
	done

.venv/sqlite-%: | .venv/.app
	micromamba create --quiet --yes --prefix $(CURDIR)/$@ --override-channels --channel conda-forge --no-deps sqlite=$*

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(BIOME) check --error-on-warnings --config-path=.ci pages benchmarks

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

animation: .venv/.dev
	$(BIN)/python -m benchmarks.animation

calibrate: .venv/.app
	$(BIN)/python -m flopsheet.calibration $(ARGS)

# Real trainers for the tests and benchmarks, in an environment of their own.
trainer: .venv/trainer/.ready

.venv/trainer/.ready: Makefile | .venv/.app
	$(PYTHON) -m venv .venv/trainer
	.venv/trainer/bin/python -m pip install --quiet --disable-pip-version-check torch==2.13.0 transformers==5.27.1 accelerate==1.16.0 \
		trl==1.21.0 datasets==5.2.0
	touch $@

.venv/node_modules/axe-core: | .venv/.app
	-npm install --silent --no-save --prefix .venv axe-core@4.14.1

.venv/.app: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Flopsheet needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.app
	$(INSTALL) --editable '.[dev]'
	touch $@
