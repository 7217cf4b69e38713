# The peers install here only, so that .venv stays as a user's is.
BENCH := .venv-bench/bin/python
BENCHMARKS ?= peers truth clusters means leakage baskets maps summaries jobs pages sharing corpus roles controls formats scale

bench: .venv-bench/.ready
	for name in $(BENCHMARKS); do $(BENCH) -m benchmarks.$$name $(ARGS) || exit; done

.venv-bench/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	$(BENCH) -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	$(BENCH) -m compileall -q embedder
	touch $@
