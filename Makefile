# make demo   set up, then emit, build and verify a bundled model and a learner
# make test   set up, then run ruff, import-linter, mypy and pytest

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The release that the tests run against.
TORCH ?= torch==2.13.0

.PHONY: demo test examples clean

demo: $(VENV)/.runtime
	$(BIN)/hls-emit demo

test: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto

# Rewrites hls_out/ after a change to the emitter.
examples: $(VENV)/.runtime
	$(BIN)/python examples/small_projects.py hls_out

$(VENV)/.runtime: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.development: $(VENV)/.runtime
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[dev]'
	touch $@

clean:
	rm -rf build
