# `make run` and `make test` do all the set-up. They need Python 3.10 or later and a C++17 compiler.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CXX_SOURCES := $(shell find csrc examples python tests -name '*.[ch]pp' -o -name '*.[ch]')
GPU_TESTS := tests/learning tests/test_arrays.py tests/experience/test_flow.py \
  tests/wrapped/test_to_torch.py

.PHONY: run test test-slow test-atari test-arm sanitize soak gpu-check lint format bench figures dist venv clean

run: $(VENV)/.built
	$(BIN)/envbatch check CartPole-v1 --num-envs 4096 --steps 100 --autoreset-mode NextStep
	$(BIN)/envbatch bench --ids CartPole-v1 --num-envs 4096 --rounds 5
	$(BIN)/envbatch train ppo CartPole-v1 --out runs/cartpole-$$(date +%Y%m%d-%H%M%S)

test: $(VENV)/.built
	$(BIN)/pytest -n 2 --dist loadfile -rfEs

test-slow: $(VENV)/.built
	$(BIN)/pytest -m slow

test-atari: $(VENV)/.built
	$(BIN)/pytest -m marathon

test-arm: $(VENV)/.built
	$(BIN)/pytest -m arm tests/native

sanitize: $(VENV)/.built
	$(BIN)/pytest -m '' -rs tests/native/test_sanitizers.py

soak: $(VENV)/.built
	$(BIN)/pytest -m soak -rP tests/test_endurance.py

# Offline, in the Python that is at hand. docs/learning.md lists what that must have.
gpu-check:
	$(PYTHON) -c 'import sys, torch; torch.cuda.is_available() or sys.exit("torch sees no GPU.")'
	$(PYTHON) -m pip install --quiet --no-index --no-deps --no-build-isolation --upgrade \
	  --config-settings build-dir=build/gpu-check/objects --target build/gpu-check/site .
	export PYTHONPATH="$(CURDIR)/build/gpu-check/site:$$PYTHONPATH"; \
	  $(PYTHON) -m pytest -m gpu $(GPU_TESTS); \
	  tested=$$?; $(PYTHON) -m envbatch bench --suite training --rounds 3 && exit $$tested

lint: $(VENV)/.built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@echo clang-format; $(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)

format: $(VENV)/.built
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/python docs/reference.py
	@echo clang-format; $(BIN)/clang-format -i $(CXX_SOURCES)

bench: $(VENV)/.peers
	$(BIN)/pytest bench

figures: $(VENV)/.peers
	$(BIN)/python bench/figures.py

dist: $(VENV)/.built
	rm -rf build/dist
	$(BIN)/python -m build --outdir build/dist
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist build/dist/*.whl
	cp build/dist/*.tar.gz dist

venv: $(BIN)/pip

clean:
	rm -rf build dist $(VENV)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# The build tools stay in the venv, so that a change recompiles only what it touches. setuptools
# and swig are for the test tools that come as source.
$(VENV)/.built: pyproject.toml CMakeLists.txt $(CXX_SOURCES) | $(BIN)/pip
	$(BIN)/pip install --quiet scikit-build-core pybind11 cmake ninja setuptools swig
	PATH="$(abspath $(BIN)):$$PATH" pip install --quiet --no-build-isolation \
	  --config-settings build-dir=build/dev --config-settings install.strip=false --editable '.[dev]'
	@touch $@

$(VENV)/.peers: $(VENV)/.built
	$(BIN)/pip install --quiet envpool cpprb
	@touch $@
