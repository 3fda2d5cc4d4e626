# Each target installs what it needs into .venv, so Python 3.11+ and make are enough.
PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: demo test test-slow test-all test-lowest bench lint format messages
.PHONY: quick-sqlite quick-postgresql slow-sqlite slow-postgresql test-sqlite test-postgresql
.PHONY: soak pins wheels trial-hosts trial-disk test-pgbouncer

demo: .venv/base.installed
	$(BIN)/metis demo --serve --port $(PORT)

# Tests that need PostgreSQL, Redis or Chromium are skipped, and named, where it is not installed.
# The first two run each test once between them, unless it is marked; see tests/selection.py.
test: quick-sqlite quick-postgresql
test-slow: slow-sqlite slow-postgresql
test-all: test-sqlite test-postgresql soak

ON_POSTGRESQL := both_databases or mainly_on_postgresql or only_on
CHOSEN_sqlite := not mainly_on_postgresql
CHOSEN_postgresql := $(ON_POSTGRESQL)
SPREAD := --quiet -n auto --maxprocesses 4 --dist worksteal

quick-sqlite quick-postgresql: quick-%: .venv/dev.installed
	TEST_DATABASE=$* $(BIN)/pytest $(SPREAD) -m "not slow and ($(CHOSEN_$*))"

slow-sqlite slow-postgresql: slow-%: .venv/dev.installed .venv/agents/installed
	TEST_DATABASE=$* $(BIN)/pytest $(SPREAD) -m "slow and ($(CHOSEN_$*))"

test-sqlite test-postgresql: test-%: .venv/dev.installed .venv/agents/installed
	TEST_DATABASE=$* $(BIN)/pytest $(SPREAD)

# A year of ordinary days with a faked clock, on each database.
SOAK := $(BIN)/pytest --quiet --capture no -o faulthandler_timeout=0 tests/faults/trial_year.py
soak: .venv/dev.installed
	TEST_DATABASE=sqlite $(SOAK)
	TEST_DATABASE=postgresql $(SOAK)

# The tests that depend on the database, through PgBouncer in transaction mode.
test-pgbouncer: .venv/dev.installed
	TEST_DATABASE=postgresql $(BIN)/pytest --quiet tests/faults/trial_pooler.py
	TEST_DATABASE=postgresql TEST_POOLER=pgbouncer $(BIN)/pytest $(SPREAD) -m "$(ON_POSTGRESQL)" $(TESTS)

# The oldest release of each dependency that pyproject.toml allows. TESTS=tests/audit runs a part.
test-lowest: .venv/dev.installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .lowest
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --only-binary :all: --python .lowest \
		pyproject.toml --all-extras -o .lowest/oldest.txt
	$(BIN)/uv pip install --quiet --python .lowest -r .lowest/oldest.txt -r requirements/dev.in -e .
	.lowest/bin/pytest $(SPREAD) $(TESTS)
	TEST_DATABASE=postgresql .lowest/bin/pytest $(SPREAD) -m "$(ON_POSTGRESQL)" $(TESTS)

# Five hosts in network namespaces, with their links cut. It needs root; see docs/operating/several-hosts.md.
trial-hosts: .venv/dev.installed
	$(BIN)/pytest --verbose --capture no -o faulthandler_timeout=0 tests/faults/trial_hosts.py

# Each database on a disk that fills up. It needs user namespaces.
trial-disk: .venv/dev.installed
	TEST_DATABASE=sqlite $(BIN)/pytest --quiet tests/faults/trial_full_disk.py
	TEST_DATABASE=postgresql $(BIN)/pytest --quiet tests/faults/trial_full_disk.py

# The first run builds its workspaces and the peer's, in .bench; see docs/performance.md.
bench: .venv/dev.installed
	$(BIN)/python -m tests.benchmarks

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/metis makemigrations --check --dry-run

format: .venv/dev.installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Brings the translations up to the source, and compiles them; see docs/operating/languages.md.
messages: .venv/dev.installed
	$(BIN)/python -m metis_site.workers.extraction

# Rewrites the pinned requirements from pyproject.toml and requirements/*.in.
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pins: .venv/dev.installed
	$(PIN) pyproject.toml --all-extras requirements/dev.in -o requirements/dev.txt
	$(PIN) pyproject.toml -c requirements/dev.txt -o requirements/base.txt
	$(PIN) pyproject.toml --extra production -c requirements/dev.txt -o requirements/production.txt
	$(PIN) requirements/agents.in -o requirements/agents.txt

# Fails if a pin would need a compiler somewhere, or the source calls what Windows or macOS lacks.
PLATFORMS := x86_64-pc-windows-msvc x86_64-apple-darwin aarch64-apple-darwin \
	x86_64-manylinux_2_28 aarch64-manylinux_2_28
wheels: .venv/dev.installed
	@set -e; for platform in $(PLATFORMS); do for python in 3.11 3.12 3.13 3.14; do \
		echo "$$platform, Python $$python"; \
		$(BIN)/uv pip install --quiet --dry-run --target .venv/none --only-binary :all: \
			--python-platform $$platform --python-version $$python -r requirements/production.txt; \
	done; done
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Metis needs Python 3.11 or later; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/base.installed: requirements/base.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -r $<
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# uv installs these in a fifth of pip's time. CI compiles only the modules that it imports.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
.venv/dev.installed: requirements/dev.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint $< uv
	$(INSTALL) $(if $(CI),,--compile-bytecode) -r $<
	$(INSTALL) --no-deps --editable .
	touch $@

# The agent frameworks that the guard is tested with need an older MCP SDK than Metis does.
.venv/agents/installed: requirements/agents.txt | .venv/dev.installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/agents
	$(BIN)/uv pip install --quiet --python .venv/agents -r $<
	touch $@
