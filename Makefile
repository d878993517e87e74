PYTHON ?= python3
BIN := .venv/bin
# Debian packages that the tests run. Each installs a command of the same name.
SYSTEM_PACKAGES := basex chromium firefox-esr nginx openssl
BASEX_12 := .venv/share/basex-12/basex.jar
# The Debian suite that has BaseX 12.
BASEX_12_SUITE ?= sid
# Version 0.2.0, which two benchmarks compare with.
RELEASED := .venv/share/structurer-0.2.0

.PHONY: demo test quick benchmarks system-packages basex-12

demo: .venv/.installed
	$(BIN)/structurer demo

test: .venv/.installed-dev system-packages basex-12
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2

quick: .venv/.installed-dev
	$(BIN)/pytest -n 2 -m "not slow"

benchmarks: .venv/.installed-benchmarks system-packages $(RELEASED)
	$(BIN)/python -m benchmarks.quality --embeddings sentence-transformers/all-MiniLM-L6-v2
	for name in fields held_out names headings evaluation needs guided steering new_texts speed search xpath kills; do \
		$(BIN)/python -m benchmarks.$$name || exit; \
	done
	$(BIN)/python -m benchmarks.workbench --released $(RELEASED)
	$(BIN)/python -m benchmarks.scale --old $(RELEASED)

$(RELEASED): | $(BIN)/python
	mkdir -p $@ && git archive b1725f9 | tar -x -C $@

# Only as root, or where sudo needs no password. Tests that miss a program skip, but fail where CI is set.
system-packages:
	@missing=$$(for name in $(SYSTEM_PACKAGES); do PATH=$$PATH:/usr/sbin command -v $$name >/dev/null || echo $$name; done | xargs); \
	[ -n "$$missing" ] || exit 0; \
	apt="env DEBIAN_FRONTEND=noninteractive apt-get -qq"; \
	[ "$$(id -u)" = 0 ] || apt="sudo -n $$apt"; \
	{ command -v apt-get >/dev/null && { $$apt update; $$apt install -y --no-install-recommends $$missing; }; } \
		|| echo "Could not install: $$missing. The tests that need them will not run." >&2

# The query tests run on the installed BaseX and on this one, which is only unpacked.
basex-12: system-packages | $(BIN)/python
	@[ -f $(BASEX_12) ] || tests/query/get-basex.sh $(BASEX_12_SUITE) $(dir $(BASEX_12)) \
		|| echo "Could not get BaseX 12. The tests that need it will not run." >&2

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
