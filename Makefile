PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test lint benchmark

run: .venv/installed
	echo "آج دفتر بند ہے۔" | $(BIN)/tarjuma translate --from ur --to pa
	$(BIN)/tarjuma example build/example
	$(BIN)/tarjuma train build/example/train --dev build/example/dev --from en --to pa -o build/en-pa.tarjuma
	$(BIN)/tarjuma translate build/example/test.en -m build/en-pa.tarjuma

test: .venv/installed-dev
	$(BIN)/python -m pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[all]"
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[all,dev]"
	touch $@
