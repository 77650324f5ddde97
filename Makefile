PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: test others wheels proofs demo bench

test: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest -n auto

others: $(VENV)/.dev
	.ci/others

wheels: $(VENV)/.dev
	.ci/wheels

proofs: $(VENV)/.dev
	CORTEX_PROOFS=long $(BIN)/pytest -n auto -rsP tests/proofs

demo: $(VENV)/.installed
	rm -rf build/demo
	$(BIN)/python -m fixtures build/demo
	@$(BIN)/python -m fixtures.tour build/demo

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(SUITES)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@
