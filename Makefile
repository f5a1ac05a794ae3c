PYTHON ?= python3
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY = 1
export AMBERDEX_INDEX = artifacts/builds/example

.PHONY: demo test lint scorecard benchmarks

demo: .venv/.installed
	$(BIN)/amberdex build --config docs/example/amberdex.toml
	@for query in "how often do we rotate keys" "chargeWithRetry" "double billing" "sourdough starter"; do \
		printf '\n$$ amberdex search "%s" --scope project:shop --limit 2\n' "$$query"; \
		$(BIN)/amberdex search "$$query" --scope project:shop --limit 2 || [ $$? -eq 1 ] || exit; \
	done

test: .venv/.installed-test
	env -u AMBERDEX_INDEX -u PYTHONDONTWRITEBYTECODE $(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

scorecard: .venv/.installed
	$(BIN)/python ci/benchmarks/scorecard.py --data $(DATA) --code $(CODE)

benchmarks: .venv/.installed-test .venv/.installed-bench
	$(BIN)/python ci/benchmarks/speed.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml ci/constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c ci/constraints.txt -e .
	@touch $@

.venv/.installed-%: pyproject.toml ci/constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c ci/constraints.txt -e '.[$*]'
	@touch $@ .venv/.installed
