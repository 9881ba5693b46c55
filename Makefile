# Each target does its own set-up, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNEL_TESTS := $(addprefix tests/,jit/test_bounds.py strings analysis storage ranking language \
	formats/test_runs.py integrations/test_ciff.py)

.PHONY: demo test test-bounds check docs dev neural clean

demo: $(VENV)/.base
	$(BIN)/ir-lm demo
	@echo
	@echo 'To use ir-lm in this terminal, first run: source $(BIN)/activate'

# The kernels are compiled first, or each of the tests' processes would compile the same ones.
test: dev
	$(BIN)/ir-lm compile
	$(BIN)/pytest -q -n auto --dist loadfile $(TESTS)

# Kernels check no bounds unless they are compiled to, so their tests run once more that way.
# One process does it, since each further one would compile the same kernels again.
test-bounds: dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q $(KERNEL_TESTS) --ignore tests/storage/test_crashes.py

check: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: dev
	$(BIN)/mkdocs build
	@echo 'Open site/index.html in a browser.'

dev: $(VENV)/.dev

# PyTorch is large, so it is not part of `dev`. The tests of pretrained models skip without it.
neural: dev
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[neural]'

clean:
	rm -rf $(VENV) dist site

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml $(wildcard data/*) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml $(wildcard data/*) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@$(BIN)/pip install --quiet --editable '.[kenlm]' || echo 'KenLM needs a C++ compiler; its tests will skip'
	@touch $@ $(VENV)/.base
