# Each target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
KERNELS := setup.py $(wildcard src/*.pyx src/*/* idmfast/_kernels/*.pxd)

.PHONY: demo test lint compare bench clean

demo: $(VENV)/.built
	$(BIN)/python examples/demo.py

test: $(VENV)/.built $(VENV)/.group-test
	$(BIN)/python -m pytest -q

lint: $(VENV)/.built $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint src/*.pyx idmfast/_kernels/*.pxd
	$(BIN)/mypy

compare: $(VENV)/.built $(VENV)/.group-bench
	$(BIN)/python benchmarks/compare.py $(ONLY)

bench: $(VENV)/.built $(VENV)/.group-bench
	cd benchmarks && asv machine --yes && asv run --python=same $(ASV)

clean:
	rm -rf $(VENV) build dist *.egg-info benchmarks/.asv idmfast/_kernels/*.so

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

$(VENV)/.built: $(VENV)/.created pyproject.toml $(KERNELS)
	PYTHONWARNINGS="ignore:Editable installation" $(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.group-%: $(VENV)/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
