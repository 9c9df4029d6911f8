PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install test lint data

run: install
	$(BIN)/composcope

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS) -r requirements.txt
	touch $@

# Two workers, each on one core: libraries that all claim every core slow each other down.
test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

data: install
	$(BIN)/python -m composcope.rebuild
