# Every target sets up what it needs. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers/bin
RUN := runs/$(shell date +%Y%m%d-%H%M%S)

.PHONY: train test format benchmark examples leaderboard notebooks surface pins

train: .venv/installed
	$(BIN)/cardhall train big2 --minutes 3 --out $(RUN)-big2
	$(BIN)/cardhall train big-small --minutes 1 --out $(RUN)-big-small
	$(BIN)/cardhall evaluate big2 $(RUN)-big2 --games 20000 \
		--against random --against lowest --against greedy --against expert
	$(BIN)/cardhall evaluate big-small $(RUN)-big-small --games 20000 \
		--against random --against counter --against expert

test: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -rfEs --numprocesses 2 --dist loadgroup

format: .venv/installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

benchmark: .venv-peers/installed
	$(PEERS)/python -m benchmarks

examples: .venv-examples/installed
	for name in rllib torchrl tianshou; do \
		OMP_NUM_THREADS=1 .venv-examples/bin/python examples/check.py with_$$name || exit; \
	done

leaderboard: .venv/installed
	$(BIN)/cardhall benchmark big2 --update docs/leaderboard.md
	$(BIN)/cardhall benchmark big-small --update docs/leaderboard.md

# ONLY=champion runs just the one with that in its name.
notebooks: .venv/installed
	$(BIN)/python notebooks/execute.py $(ONLY)

surface: .venv/installed
	$(BIN)/python -m tests.surface

pins: .venv/installed
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable | sed 's/+.*//'; } > pins.new
	mv pins.new constraints.txt

.venv/installed: EXTRAS := train,room,ray,minari,openspiel,notebooks,dev
.venv-peers/installed: EXTRAS := train,peers
.venv-examples/installed: EXTRAS := examples
.venv/installed .venv-peers/installed: constraints.txt
.venv-examples/installed: examples/constraints.txt
.venv/installed .venv-peers/installed .venv-examples/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint $(filter %.txt,$^) --editable '.[$(EXTRAS)]'
	touch $@
