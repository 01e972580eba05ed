PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint benchmark client kserve

run: .venv/has-pnpe
	$(BIN)/pnpe serve $(ARGS)

test: .venv/has-extra-test
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/has-extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/has-extra-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

client: .venv/has-extra-client
	$(BIN)/pnpe openapi > .venv/openapi.json
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/openapi-python-client generate --path .venv/openapi.json \
		--output-path client --meta setup --overwrite --fail-on-warning

kserve: .venv/has-kserve

.venv/has-kserve: tests/app/kserve-requirements.txt | $(BIN)/python
	$(BIN)/python -m venv --clear .venv/kserve
	.venv/kserve/bin/python -m pip install --quiet --requirement $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-pnpe: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the dependencies into .venv. The first time, this takes a minute or two."
	$(INSTALL) .
	touch $@

.venv/has-extra-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@ .venv/has-pnpe
