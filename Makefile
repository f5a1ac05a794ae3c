PYTHON ?= python3
BIN := .venv/bin
TEXT_VENV ?= .tools/venv-text
CLIENTS ?= .tools/clients
TEXT_TESTS := tests/query/core/text tests/release/test_patterns.py $(patsubst %,tests/pipeline/%.py,documents/test_chunking \
	redaction/test_redaction formats/test_saved_files formats/memories/test_memories formats/transcripts/test_transcripts)
SETS = --data $(DATA) --code $(CODE) --issues $(ISSUES) --prompts $(PROMPTS)
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test test-text test-page test-clients lint scorecard benchmarks

demo: .venv/.installed
	$(BIN)/python docs/demo/demo.py

test: .venv/.installed-test
	env -u AMBERDEX_INDEX -u PYTHONDONTWRITEBYTECODE $(BIN)/python -m pytest -n 2 --dist loadfile

# Runs on $(PYTHON), in an environment of its own.
test-text: $(TEXT_VENV)/.installed
	env -u AMBERDEX_INDEX -u PYTHONDONTWRITEBYTECODE $(TEXT_VENV)/bin/python -m pytest $(TEXT_TESTS)

test-page: .venv/.installed-test
	env -u AMBERDEX_INDEX -u PYTHONDONTWRITEBYTECODE $(BIN)/python -m pytest -n 2 --dist loadgroup tests/page

test-clients: .venv/.installed-test $(CLIENTS)/.installed
	env -u AMBERDEX_INDEX AMBERDEX_TESTS_CLIENTS=$(abspath $(CLIENTS)) $(BIN)/python -m pytest -n 2 --dist loadgroup tests/clients

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

scorecard: .venv/.installed
	$(BIN)/python ci/benchmarks/scorecard.py $(SETS)
	$(BIN)/python ci/benchmarks/drafts.py $(SETS)

benchmarks: .venv/.installed-test .venv/.installed-bench
	$(BIN)/python ci/benchmarks/speed.py $(ARGS)

$(TEXT_VENV)/.installed: pyproject.toml ci/constraints.txt
	$(PYTHON) -m venv $(TEXT_VENV)
	$(TEXT_VENV)/bin/python -m pip install --quiet -c ci/constraints.txt -e . hypothesis pytest
	@touch $@

$(CLIENTS)/.installed: ci/clients/install.sh ci/clients/package.json
	ci/clients/install.sh $(CLIENTS)
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml ci/constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c ci/constraints.txt -e .
	@touch $@

.venv/.installed-%: pyproject.toml ci/constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c ci/constraints.txt -e '.[$*]'
	@touch $@ .venv/.installed
