# Needs only Python 3.11+ and make. Everything else is installed under .tools and .venv.
PYTHON ?= python3
# Many tests wait for a real server, so more jobs than cores still help.
JOBS ?= 4
UV := .tools/bin/uv
BIN := .venv/bin
# tests/support/selection.py makes the groups and their order.
PYTEST := $(BIN)/pytest --dist loadgroup --no-loadscope-reorder
# The tests start hundreds of processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run check test lint bench bench-history fuzz docs env clean

run: env
	@if [ -n "$(findstring config,$(ARGS))" ] || grep -qs '^kubeconfig:' firstfault.yaml || \
		$(BIN)/python -c 'from ingest.cluster.auth.locate import has_cluster; raise SystemExit(not has_cluster())'; then \
		exec $(BIN)/firstfault watch $(ARGS); \
	else \
		echo "No kubeconfig found, so this runs the demo instead of watching a cluster."; \
		exec $(BIN)/firstfault demo; \
	fi

check: lint
	$(PYTEST) --numprocesses $(JOBS) -m 'not server' $(ARGS)

test: lint
	$(PYTEST) --numprocesses $(JOBS) $(ARGS)

lint: env
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: env
	$(BIN)/python -m benchmarks $(ARGS)

bench-history: env
	$(BIN)/python -m benchmarks.history $(ARGS)

fuzz: | $(UV)
	UV_PROJECT_ENVIRONMENT=.fuzz/venv $(UV) sync --quiet --frozen --no-dev --group fuzz --python .tools/bin/python
	ulimit -v 6000000 && nice -n 19 .fuzz/venv/bin/python -m tests.fuzz $(ARGS)

docs: env
	$(BIN)/python -m tests.support.manual

env: .venv/.installed

.venv/.installed: pyproject.toml uv.lock | $(UV)
	UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --quiet --frozen --compile-bytecode --python .tools/bin/python
	@touch $@

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "firstfault needs Python 3.11 or later: run make PYTHON=/path/to/python")'
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv==0.13.15

clean:
	rm -rf .tools .venv
