PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test benchmark lock

demo: .venv/.installed
	$(BIN)/python projects/demo.py

test: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile --durations 10

# DATA is a folder with Doc2Dial's JSON files.
benchmark: .venv/.installed
	$(BIN)/python projects/benchmarks/everything.py --data "$(DATA)"

.venv/.installed: requirements.lock pyproject.toml setup.py .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

# Records the versions in .venv. Builds of torch differ by platform, so theirs is left to pip.
lock:
	$(BIN)/pip freeze --all --exclude-editable | sed -E 's/^(torch==[0-9.]+).*/\1/' \
		| grep -viE '^(pip|nvidia-.*|cuda-.*|triton)==' > requirements.lock
