PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin

.PHONY: demo test lint packs accuracy bench supported

demo: $(VENV)/.trainer
	$(BIN)/doorward demo

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

packs: $(VENV)/.trainer
	$(BIN)/python -m doorward_trainer.shipped_packs $(DATA)

accuracy: $(VENV)/.trainer
	$(BIN)/python -m doorward_trainer.accuracy $(DATA) docs/accuracy.md

bench: $(VENV)/.test
	$(BIN)/python -m tests.benchmarks $(DATA) docs/speed.md $(ONLY)

# The stamp's name is the extra to install.
$(VENV)/.trainer $(VENV)/.test: $(VENV)/.%: pyproject.toml | supported
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@

supported:
	@$(PYTHON) deploy/check_platform.py
