# Each target installs what it needs into .venv, at the versions in envs/constraints.txt.
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: paper full test lint bench

paper: .venv/has-cluster
	$(BIN)/snakemake --cores $(CORES)

full: .venv/has-images
	$(BIN)/snakemake --cores $(CORES) --configfile profiles/full.yaml

test: .venv/has-test .venv/has-cluster
	$(BIN)/pytest --numprocesses auto --maxprocesses 8

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

bench: .venv/has-bench
	$(BIN)/python benchmarks/speed.py $(WORK)

.venv/has-%: pyproject.toml envs/constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[$*]'
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
