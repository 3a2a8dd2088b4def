PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
COMPILED = $(wildcard nsmfast/_engine/*.pyx $(addprefix nsmfast/_engine/*/*.,pyx pxi pxd h))

.PHONY: demo test lint docs benchmark wheel wheel-windows wheel-aarch64 clean

demo: $(VENV)/with-analysis $(VENV)/built
	$(BIN)/python examples/demo.py

# A process for each core. The fits' matrices are small, so more BLAS threads only wait for each
# other, and idle OpenMP threads must not spin on a core that another process needs.
test: $(VENV)/with-test $(VENV)/built
	OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -q -n logical --dist worksteal

lint: $(VENV)/with-lint $(VENV)/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(filter-out %.h,$(COMPILED))
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml --allowlist .ci/stub-allowlist \
		nsmfast._engine._core nsmfast._engine.kernels
	$(BIN)/lint-imports --no-cache

benchmark: $(VENV)/with-benchmark $(VENV)/built
	$(BIN)/python -m benchmarks $(SUITES)

docs: $(VENV)/with-docs
	$(BIN)/mkdocs build --quiet --strict

wheel:
	bash .ci/wheel

wheel-windows wheel-aarch64:
	bash .ci/wheel $(@:wheel-%=%)

clean:
	rm -rf $(VENV) build dist site output wheelhouse *.egg-info nsmfast/_engine/*.so nsmfast/_engine/*/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# An editable install, compiled again whenever a source of the core changes.
$(VENV)/built: setup.py pyproject.toml $(COMPILED) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# An extra's dependencies. Installing them compiles the core too.
$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ $(VENV)/built
