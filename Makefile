# Each target sets up what it needs in .venv. Python 3.11+, Rust 1.95+ and a C compiler must be there.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml Cargo.toml Cargo.lock $(shell find rust python -type f -not -name '*.pyc')

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/genohmm demo

test: .venv/installed .venv/group-test
	cargo test --release --workspace --locked --quiet
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto

lint: .venv/installed .venv/group-test .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python .ci/check_stubs.py
	cargo fmt --check
	cargo clippy --release --workspace --all-targets --locked --quiet -- --deny warnings

# Needs GENOHMM_DATA, and the peers that docs/development.md lists. BENCHES=engine runs one script.
BENCHES ?= $(filter-out timing,$(basename $(notdir $(wildcard benches/*.py))))
bench: .venv/installed .venv/group-test
	for name in $(BENCHES); do $(BIN)/python benches/$$name.py || exit; done

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	touch $@

.venv/installed: .venv/created $(SOURCES)
	@echo "Compiling genohmm; the first time takes a few minutes."
	$(BIN)/pip install --quiet .
	touch $@

.venv/group-%: .venv/created pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
