PYTHON ?= python3
BIN := .venv/bin
# Debian packages that the tests run. Each installs a command of the same name.
SYSTEM_PACKAGES := basex chromium

.PHONY: demo test benchmarks system-packages

demo: .venv/.installed
	$(BIN)/structurer demo

test: .venv/.installed-dev system-packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

benchmarks: .venv/.installed-benchmarks system-packages
	$(BIN)/python -m benchmarks.quality --embeddings sentence-transformers/all-MiniLM-L6-v2
	for name in held_out evaluation guided steering speed search workbench kills scale; do \
		$(BIN)/python -m benchmarks.$$name || exit; \
	done

# Only as root, or where sudo needs no password. Tests that miss a program skip, but fail where CI is set.
system-packages:
	@missing=$$(for name in $(SYSTEM_PACKAGES); do command -v $$name >/dev/null || echo $$name; done | xargs); \
	[ -n "$$missing" ] || exit 0; \
	apt="env DEBIAN_FRONTEND=noninteractive apt-get -qq"; \
	[ "$$(id -u)" = 0 ] || apt="sudo -n $$apt"; \
	{ command -v apt-get >/dev/null && { $$apt update; $$apt install -y --no-install-recommends $$missing; }; } \
		|| echo "Could not install: $$missing. The tests that need them will not run." >&2

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
