PYTHON ?= python3
BIN := .venv/bin
VIEWER := embedder/viewer

.PHONY: run test check bench

run: .venv/.run
	$(BIN)/embedder app $(ARGS)

test: check
	$(BIN)/pytest $(ARGS)

check: .venv/.test $(VIEWER)/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm --prefix $(VIEWER) run --silent check

.venv/.run: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit("Embedder needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q embedder pages
	touch $@

.venv/.test: .venv/.run
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	touch $@

# Node only checks the map's scripts. They run as they are written.
$(VIEWER)/node_modules: $(VIEWER)/package-lock.json
	npm --prefix $(VIEWER) ci --silent
	touch $@

include benchmarks/bench.mk
