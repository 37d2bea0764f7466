BIN := .venv/bin
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed-core
	$(BIN)/truegain demo

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --dist loadgroup --ignore tests/real

lint: .venv/installed-ci
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv

# The stamp's suffix names the extra. Compiling now spares each confined process from doing it.
.venv/installed-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python -e '.$(if $(filter core,$*),,[$*])'
	touch $@
