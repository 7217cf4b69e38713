PYTHON ?= python3
BIN := .venv/bin
VIEWER := embedder/plots/viewer
INSTALL_NODE := [ "$$(id -u)" = 0 ] && apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq npm >/dev/null
# tests/conftest.py says which tests share a process.
IN_PARALLEL := --numprocesses 2 --dist loadgroup
QUICK := $(addprefix tests/,tables runs analysis dashboard/test_pages.py)

.PHONY: run test quick test-firefox check bench

run: .venv/.run
	$(BIN)/embedder app $(ARGS)

test: check
	$(BIN)/pytest $(IN_PARALLEL) $(ARGS)

quick: check
	$(BIN)/pytest $(IN_PARALLEL) $(QUICK) $(ARGS)

# Later Playwrights send a command that Firefox ESR does not know yet.
test-firefox: .venv/.test
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --upgrade --target .venv/firefox 'playwright==1.60.*'
	PYTHONPATH=.venv/firefox TEST_BROWSER=firefox $(BIN)/pytest tests/browser/test_map.py $(ARGS)

check: .venv/.test $(VIEWER)/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm --prefix $(VIEWER) run --silent check

.venv/.run: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Embedder needs Python 3.11 to 3.14: make PYTHON=python3.13")'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q embedder pages
	touch $@

.venv/.test: .venv/.run
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	touch $@

# Node only checks the map's scripts. They run as they are written.
$(VIEWER)/node_modules: $(VIEWER)/package-lock.json
	@command -v npm >/dev/null || { $(INSTALL_NODE); } || { echo "The checks need Node.js and npm, which could not be installed. Install them, and run make again." >&2; exit 1; }
	npm --prefix $(VIEWER) ci --silent
	touch $@

include benchmarks/bench.mk
