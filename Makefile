# Each target installs what it needs into .venv, so Python 3.11+ and make are enough.
PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: demo test test-all test-sqlite test-postgresql bench lint format messages pins

demo: .venv/base.installed
	$(BIN)/metis demo --serve --port $(PORT)

# Tests that need PostgreSQL, Redis or Chromium are skipped, and named, where it is not installed.
test test-all: test-sqlite test-postgresql

# `make test` runs each test on one database, unless it is marked; see tests/selection.py.
test: CHOSEN_sqlite := not mainly_on_postgresql
test: CHOSEN_postgresql := both_databases or mainly_on_postgresql or only_on

test-sqlite test-postgresql: test-%: .venv/dev.installed
	TEST_DATABASE=$* $(BIN)/pytest --quiet -n auto --maxprocesses 4 --dist worksteal -m "$(CHOSEN_$*)"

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

# Brings the translations up to the source, and compiles them; see docs/languages.md.
messages: .venv/dev.installed
	$(BIN)/python -m metis_site.languages.extraction

# Rewrites the pinned requirements from pyproject.toml and requirements/dev.in.
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pins: .venv/dev.installed
	$(PIN) pyproject.toml --extra production requirements/dev.in -o requirements/dev.txt
	$(PIN) pyproject.toml -c requirements/dev.txt -o requirements/base.txt
	$(PIN) pyproject.toml --extra production -c requirements/dev.txt -o requirements/production.txt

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
