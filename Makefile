PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCHMARKS ?= loops passes views reading static plans

.PHONY: demo test lint bench bench-models bytecode

demo: $(VENV)/.base
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

test: $(VENV)/.dev bytecode
	$(BIN)/lit --succinct --verbose tests/lit
	$(BIN)/pytest --quiet --numprocesses=auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright --pythonpath $(BIN)/python

bench: $(VENV)/.dev bytecode
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py; done

bench-models: $(VENV)/.dev
	$(BIN)/pip install --quiet --editable '.[models]'
	$(BIN)/python benchmarks/models.py

# pip compiles what it installs, but not an editable tree. Where Python may not write bytecode
# itself, each start of the command would compile it again.
bytecode: | $(BIN)/python
	@$(BIN)/python -m compileall -q $(dir $(wildcard */py.typed))

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.base
