PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bounds lint docs

demo: .venv/.runtime
	$(BIN)/lect demo

test: .venv/.development
	$(BIN)/pytest

# The tests with Numba's bounds checks on, compiled into a cache of their own.
bounds: .venv/.development
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/build/bounds $(BIN)/pytest

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.development
	$(BIN)/sphinx-build -W -q docs build/docs

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.runtime: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	touch $@

.venv/.development: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable ".[stats,bart,cluster]" --group dev
	touch $@
