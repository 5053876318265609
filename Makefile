PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmark lock

demo: .venv/.installed
	$(BIN)/python projects/demo.py

test: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# DATA is a folder with Doc2Dial's JSON files.
benchmark: .venv/.installed
	$(BIN)/python projects/benchmarks/everything.py --data "$(DATA)"

.venv/.installed: requirements.lock pyproject.toml setup.py
	$(PYTHON) -c 'import sys; sys.exit(not (3, 11, 5) <= sys.version_info < (3, 14) and "dialdoc needs Python 3.11.5 to 3.13: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

# Records the versions in .venv. Builds of torch differ by platform, so theirs is left to pip.
lock:
	$(BIN)/pip freeze --all --exclude-editable | sed -E 's/^(torch==[0-9.]+).*/\1/' \
		| grep -viE '^(pip|nvidia-.*|cuda-.*|triton)==' > requirements.lock
