PYTHON ?= python3
BIN := .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS)
# Two workers, each on one core: libraries that all claim every core slow each other down.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: run install dev test test-slow test-all lint data

run: install
	$(BIN)/composcope

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(INSTALL) -r requirements.txt
	touch $@

# Also the tools for tests, lint and benchmarks.
dev: .venv/installed-dev

.venv/installed-dev: requirements-dev.txt requirements.txt pyproject.toml | $(BIN)/pip
	$(INSTALL) -r requirements-dev.txt
	touch .venv/installed $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

test: dev
	$(PYTEST) -m quick

test-slow: dev
	$(PYTEST) -m "not quick"

test-all: test test-slow

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

data: dev
	$(BIN)/python -m composcope.rebuild
