PYTHON ?= python3
BIN := .venv/bin
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test lowest bounds lint docs

demo: .venv/.runtime
	$(BIN)/lect demo

test: .venv/.development
	$(BIN)/python $(PYTEST)

# The tests on the oldest versions that pyproject.toml allows, in an environment of their own.
lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip compile --quiet --python build/lowest/bin/python --resolution lowest-direct \
		--extra stats --no-deps --output-file build/lowest/versions.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python build/lowest/bin/python \
		--constraints build/lowest/versions.txt --editable ".[stats,bart,cluster,pretrained]" --group dev
	NUMBA_CACHE_DIR=$(CURDIR)/build/lowest/kernels build/lowest/bin/python $(PYTEST)

# The tests with Numba's bounds checks on, compiled into a cache of their own.
bounds: .venv/.development
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/build/bounds $(BIN)/python $(PYTEST)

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
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable ".[stats,bart,cluster,pretrained,server]" --group dev
	touch $@
