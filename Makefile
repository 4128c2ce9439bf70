# Every target sets up what it needs. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers/bin
RUN := runs/$(shell date +%Y%m%d-%H%M%S)
# On Linux, PyPI's torch brings gigabytes of CUDA. CPU_TORCH= on the command line takes it anyway.
CPU_TORCH ?= $(shell [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1 && echo yes)

.PHONY: train test lint format benchmark examples leaderboard notebooks surface pins

train: .venv/installed-for-training
	$(BIN)/cardhall train big2 --minutes 3 --checks 5 --out $(RUN)-big2
	$(BIN)/cardhall train big-small --minutes 1 --checks 5 --out $(RUN)-big-small \
		--epochs 1 --width 96 --gae-lambda 0.5 --entropy 0.12
	$(BIN)/cardhall evaluate big2 $(RUN)-big2 --games 20000 \
		--against random --against lowest --against greedy --against expert
	$(BIN)/cardhall evaluate big-small $(RUN)-big-small --games 20000 \
		--against random --against counter --against expert

test: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -rfEs --numprocesses 2 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
ifneq ($(wildcard cardhall/envs/__init__.py),)
	$(BIN)/mypy
	$(BIN)/lint-imports
else # This checkout has no symlinks, so the package is put together in a copy.
	rm -rf build/lint && mkdir -p build/lint && cp -R cardhall pyproject.toml build/lint
	for part in envs agents train; do \
		rm -f build/lint/cardhall/$$part && cp -R $$part build/lint/cardhall || exit; \
	done
	cd build/lint && ../../$(BIN)/mypy && ../../$(BIN)/lint-imports
endif

format: .venv/installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

benchmark: .venv-peers/installed
	$(PEERS)/python -m benchmarks

examples: .venv-examples/installed
	for name in rllib torchrl tianshou; do \
		OMP_NUM_THREADS=1 .venv-examples/bin/python examples/check.py with_$$name || exit; \
	done
	OMP_NUM_THREADS=1 .venv-examples/bin/python examples/with_trl.py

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

PINNED := .venv/installed-for-training .venv/installed .venv-peers/installed
.venv/installed-for-training: EXTRAS := train
.venv/installed: EXTRAS := train,room,ray,minari,openspiel,notebooks,dev
.venv-peers/installed: EXTRAS := train,peers
.venv-examples/installed: EXTRAS := examples
$(PINNED): constraints.txt
.venv-examples/installed: examples/constraints.txt

PINS = $(filter %.txt,$^)
INSTALL = $(@D)/bin/pip install --quiet
TORCH_ALONE = $(INSTALL) --no-deps "$$(grep ^torch== $(PINS))+cpu"
$(PINNED) .venv-examples/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
ifneq ($(CPU_TORCH),)
	$(TORCH_ALONE) 2>/dev/null || $(TORCH_ALONE) --index-url https://download.pytorch.org/whl/cpu \
		|| echo "Found no CPU build of torch, so the much larger CUDA build follows."
endif
	$(INSTALL) --constraint $(PINS) --editable '.[$(EXTRAS)]'
	touch $@
