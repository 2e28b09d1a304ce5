PYTHON ?= python$(shell cat .python-version)
# DVC's stages call plain `python`, so the environment must come first on PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro test test-fast lint

repro: .venv/installed
	.venv/bin/dvc repro

test: .venv/installed
	.venv/bin/pytest --numprocesses 2 --dist loadfile

test-fast: .venv/installed
	.venv/bin/pytest --numprocesses 2 -m 'not slow'

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

.venv/installed: requirements.txt pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --requirement requirements.txt --editable '.[dev]'
	touch $@
