PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --no-header --no-annotate --universal --python-version $(PYTHON_VERSION)

.PHONY: demo airflow test quick lint format docs bench lock

demo: $(VENV)/.runtime
	$(BIN)/corehours demo
	@echo "Before any of those, put corehours on your PATH: . $(abspath $(BIN))/activate"

airflow: $(VENV)/.development
	$(BIN)/corehours airflow

test: lint $(VENV)/.lowest
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

quick: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not service and not slow"

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(VENV)/.development
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

docs: $(VENV)/.development
	$(BIN)/python -m tests.test_docs

bench: $(VENV)/.development
	$(BIN)/python -m benchmarks $(ARGS)

# requirements.lock pins everything, with hashes; the two requirements.txt are parts of it.
# requirements-lowest.txt has the oldest versions that pyproject.toml allows.
lock:
	$(COMPILE) --all-extras --group dev --generate-hashes --output-file requirements.lock
	$(COMPILE) --constraints requirements.lock > requirements.txt
	$(COMPILE) --constraints requirements.lock --all-extras > docker/requirements.txt
	$(COMPILE) --resolution lowest-direct --extra airflow > requirements-lowest.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: requirements.txt pyproject.toml | $(BIN)/python
	$(PIP) --requirement requirements.txt
	$(PIP) --no-deps --editable .
	@touch $@

$(VENV)/.development: requirements.lock pyproject.toml | $(BIN)/python
	$(PIP) --no-deps --no-compile --require-hashes --requirement requirements.lock
	$(PIP) --no-deps --editable .
	@touch $@ $(VENV)/.runtime

$(VENV)/.lowest: requirements-lowest.txt | $(BIN)/python
	rm -rf $(VENV)/lowest
	$(PIP) --no-deps --no-compile --target $(VENV)/lowest --requirement requirements-lowest.txt
	@touch $@
