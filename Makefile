PYTHON ?= python3
BIN := .venv/bin
VIEWER := embedder/plots/viewer
INSTALL_NODE := [ "$$(id -u)" = 0 ] && apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq npm >/dev/null
# tests/conftest.py says which tests share a process, and in what order they come.
IN_PARALLEL := --numprocesses 2 --dist loadgroup --no-loadscope-reorder
QUICK := $(addprefix tests/,tables runs analysis dashboard/test_pages.py)

LOCK := requirements.lock
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
INSTALL_LOCKED := $(INSTALL) --constraint $(LOCK) --no-build-isolation

.PHONY: run test quick test-firefox check lock bench

run: .venv/.run
	$(BIN)/embedder app $(ARGS)

test: check
	$(BIN)/pytest $(IN_PARALLEL) $(ARGS)

quick: check
	$(BIN)/pytest $(IN_PARALLEL) $(QUICK) $(ARGS)

# Later Playwrights send a command that Firefox ESR does not know yet.
test-firefox: .venv/.test
	$(INSTALL) --upgrade --no-deps --target .venv/firefox playwright==1.60.0 greenlet==3.5.6 pyee==13.0.1
	PYTHONPATH=.venv/firefox TEST_BROWSER=firefox $(BIN)/pytest tests/browser/test_map.py $(ARGS)

check: .venv/.test $(VIEWER)/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm --prefix $(VIEWER) run --silent check

# Raises every pinned version to the newest that pyproject.toml allows. Run the tests afterwards.
lock: .venv/.run
	$(INSTALL) --upgrade uv
	$(BIN)/uv pip compile pyproject.toml --extra test --group build --universal --python-version 3.11 \
		--upgrade --no-header --no-annotate --quiet --output-file $(LOCK)

.venv/.run: pyproject.toml $(LOCK)
	$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Embedder needs Python 3.11 to 3.14: make PYTHON=python3.13")'
	$(PYTHON) -m venv --clear .venv
	$(INSTALL_LOCKED) hatchling editables
	$(INSTALL_LOCKED) --editable .
	$(BIN)/python -m compileall -q embedder pages
	touch $@

.venv/.test: .venv/.run
	$(INSTALL_LOCKED) --editable '.[test]'
	touch $@

# Node only checks the map's scripts. They run as they are written.
$(VIEWER)/node_modules: $(VIEWER)/package-lock.json
	@command -v npm >/dev/null || { $(INSTALL_NODE); } || { echo "The checks need Node.js and npm, which could not be installed. Install them, and run make again." >&2; exit 1; }
	npm --prefix $(VIEWER) ci --silent
	touch $@

include benchmarks/bench.mk
