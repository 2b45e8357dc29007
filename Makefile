PYTHON ?= python3
BIN := .venv/bin

# Tests start many processes, and each would compile the whole source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint messages

demo: .venv/.installed
	$(BIN)/harweb demo $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses=2 --dist=worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	HARWEB_DATA_DIR=.venv/lint-data $(BIN)/mypy

# Brings each language's file up to date with the source. It needs GNU gettext.
messages: .venv/.installed
	HARWEB_DATA_DIR=.venv/lint-data $(BIN)/python manage.py makemessages --all --no-location --no-obsolete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
	touch $@ .venv/.installed
