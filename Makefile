PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

# An editable install rebuilds on import, and looks for ninja and Cython on PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint bench

demo: $(INSTALLED)
	$(BIN)/python examples/diabetes.py

test: $(INSTALLED)
	$(BIN)/python -m pytest $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $$(find fastreg -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
	$(BIN)/mypy fastreg

bench: $(INSTALLED)
	$(BIN)/python -m bench.race $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# No build isolation, because those rebuilds need the build tools to stay where they were.
$(INSTALLED): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "meson-python>=0.18" ninja "Cython>=3.1" "scipy>=1.13"
	$(BIN)/python -m pip install --quiet --no-build-isolation -e ".[dev]"
	touch $@
