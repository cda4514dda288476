PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint conformance test-all benchmarks docs

demo: .venv/base
	$(BIN)/pryless demo $(DEMO)

test: lint
	$(BIN)/pytest --numprocesses auto --dist loadfile --quiet

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs the reference material in ../shared, or in $PRYLESS_SHARED.
conformance: .venv/dev
	$(BIN)/pytest --quiet -m conformance

# Needs Chromium, PostgreSQL and Java; .ci/run installs them.
test-all: .venv/all
	$(BIN)/pytest --quiet -m "browser or postgres or spark or slow"

# Takes about an hour, on a machine that is doing nothing else. Needs the reference material too.
benchmarks: .venv/peers .venv/all
	for name in everything lof analyze detection collaborative readers simulate reports pages intake scale engines; do \
		$(BIN)/python benchmarks/$$name.py || exit; \
	done

docs: .venv/dev
	$(BIN)/python docs/generate.py

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/dev: .venv/base
	$(INSTALL) ".[dev]"
	touch $@

.venv/all: .venv/dev
	$(INSTALL) ".[dev,postgres,spark]"
	touch $@

.venv/peers: .venv/dev
	$(INSTALL) ".[dev,peers]"
	touch $@
