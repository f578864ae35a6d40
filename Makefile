PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCHMARKS ?= loops stages compiling sanitizers passes views startup reading static plans frontends contracts hunt
PINS ?=
LOWEST = $(shell sed -n '/^dependencies/,/^dev =/p' pyproject.toml | grep -o '[a-z0-9_-]*>=[0-9.]*' | tr '>' '=')
QUICK_TESTS = tests/reading/test_cases.py tests/static/test_rules.py tests/checks/test_conformance.py \
	tests/executor/test_command.py tests/executor/test_native.py tests/plans/test_command.py

.PHONY: demo test test-xdsl test-oldest lint bench bench-models bytecode

demo: $(VENV)/.base
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

test: $(VENV)/.dev bytecode
	$(BIN)/lit --succinct --verbose tests/lit
	$(BIN)/pytest --quiet --numprocesses=auto

# All tests beside another release, in an environment of its own: `make test-xdsl XDSL=0.72`.
test-xdsl:
	$(if $(XDSL),,$(error name a release, as in: make test-xdsl XDSL=0.72))
	$(MAKE) test VENV=.venv-xdsl-$(XDSL) PINS="'xdsl==$(XDSL).*'"

# A quick part of the tests, on the lowest version of each dependency that pyproject.toml allows.
test-oldest:
	$(MAKE) .venv-oldest/.dev VENV=.venv-oldest PINS="$(LOWEST)"
	.venv-oldest/bin/pytest --quiet --numprocesses=auto $(QUICK_TESTS)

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

# TOSA's reference model pins an older NumPy, which it does not need. Its tests skip without it.
$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]' $(PINS)
	-$(BIN)/pip install --quiet --no-deps tosa-tools==2026.11.0
	touch $@ $(VENV)/.base
