# Each target sets up what it needs in .venv. Python 3.11+, Rust 1.95+ and a C compiler must be there.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml Cargo.toml Cargo.lock $(shell find rust python -type f -not -name '*.pyc')

.PHONY: demo test lint bench accuracy wheel sdist installs check-wheel check-sdist check-git

demo: .venv/installed
	$(BIN)/genohmm demo

test: .venv/installed .venv/group-test
	cargo test --release --workspace --locked --quiet
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto

lint: .venv/installed .venv/group-test .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports --no-cache
	$(BIN)/python .ci/check_stubs.py
	cargo fmt --check
	cargo clippy --release --workspace --all-targets --locked --quiet -- --deny warnings

# Times the commands, the calls and the engine, and refreshes docs/speed-of-commands.md. FULL=1 adds
# the peers that take minutes and the inputs of several gigabytes.
bench: .venv/installed .venv/group-test
	$(BIN)/python benches/commands.py --save $(if $(FULL),--full)
	$(BIN)/python benches/calls.py --save
	$(BIN)/python benches/publish.py
	for name in engine engine_calls hsmm $(if $(FULL),scaling growth memory); do $(BIN)/python benches/$$name.py || exit; done

# The figures of docs/accuracy.md. Needs GENOHMM_DATA.
accuracy: .venv/installed .venv/group-test
	for script in benches/accuracy_*.py; do $(BIN)/python $$script || exit; done

# For Linux with glibc 2.17 or later.
wheel: .venv/group-release
	rm -f dist/*.whl
	PATH="$(CURDIR)/$(BIN):$$PATH" maturin build --release --zig --compatibility manylinux2014 --out dist
	$(BIN)/auditwheel show dist/*.whl

sdist: .venv/group-release
	rm -f dist/*.tar.gz
	$(BIN)/maturin sdist --out dist

# Needs x86-64 Linux and qemu-user. OPT_LEVEL=1 shortens the two installs that compile.
CHECK := $(PYTHON) .ci/check_install.py
OPT_LEVEL ?= 3
KERNEL_TESTS := $(foreach name,inference semi_markov,tests/model/test_$(name).py::test_every_instruction_set)
installs: check-wheel check-sdist check-git

check-wheel: wheel
	$(CHECK) dist/*.whl --lowest
	$(CHECK) dist/*.whl --cpu Haswell
	$(CHECK) dist/*.whl --cpu Nehalem --tests $(KERNEL_TESTS)

check-sdist: sdist
	CARGO_PROFILE_RELEASE_OPT_LEVEL=$(OPT_LEVEL) $(CHECK) dist/*.tar.gz

check-git:
	CARGO_PROFILE_RELEASE_OPT_LEVEL=$(OPT_LEVEL) $(CHECK) git+file://localhost$(CURDIR)

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	touch $@

.venv/installed: .venv/created $(SOURCES)
	@echo "Compiling genohmm; the first time takes a few minutes."
	rm -rf .venv/wheel
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir .venv/wheel .
	$(BIN)/pip install --quiet --force-reinstall --no-deps .venv/wheel/*.whl
	$(BIN)/pip install --quiet .venv/wheel/*.whl
	touch $@

.venv/group-%: .venv/created pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
