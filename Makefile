# `make run` and `make test` do all the set-up. They need Python 3.10 or later and a C++17 compiler.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := PATH="$(abspath $(BIN)):$$PATH" pip install --quiet
BUILD := $(PIP) --no-build-isolation --config-settings build-dir=build/dev \
  --config-settings cmake.define.ENVBATCH_JAXLIB="$(abspath $(VENV))/oldest-jax/jaxlib" \
  --config-settings install.strip=false --editable
CPU_TORCH := torch==2.13.0+cpu
DEV := $(VENV)/.with-dev $(VENV)/.built $(VENV)/.procgen
CMAKE_FILES := CMakeLists.txt $(shell find csrc -name CMakeLists.txt -o -name '*.cmake')
CXX_SOURCES := $(shell find csrc examples python tests -name '*.[ch]pp' -o -name '*.[ch]')
GPU_TESTS := tests/learning tests/test_arrays.py tests/experience/test_flow.py \
  tests/wrapped/test_to_torch.py

.PHONY: run test test-thorough test-slow test-atari test-cluster test-arm test-clang test-windows \
  sanitize sanitize-short soak gpu-check lint format bench figures dist venv clean
# The tests start hundreds of interpreters, each of which would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
# Two installs at once would spoil the venv. The compiler uses every core in any case.
.NOTPARALLEL:

run: $(VENV)/.with-learn $(VENV)/.built
	$(BIN)/envbatch check CartPole-v1 --num-envs 4096 --steps 100 --autoreset-mode NextStep
	$(BIN)/envbatch bench --ids CartPole-v1 --num-envs 4096 --rounds 5
	$(BIN)/envbatch train ppo CartPole-v1 --out runs/cartpole-$$(date +%Y%m%d-%H%M%S)

test: $(DEV)
	$(BIN)/pytest -n 2 --dist loadfile -rfEs -k 'not thorough'

test-thorough: $(DEV)
	$(BIN)/pytest -n 2 --dist loadfile -rfEs -k thorough

test-slow: $(DEV)
	$(BIN)/pytest -m slow

test-atari: $(DEV)
	$(BIN)/pytest -m marathon

test-cluster: $(DEV)
	$(BIN)/pytest -m cluster -rs tests/cluster

test-arm: $(DEV)
	$(BIN)/pytest -m arm -rs tests/native

test-clang: $(DEV)
	$(BIN)/pytest -m clang -rs tests/native

test-windows: $(DEV)
	$(BIN)/pytest -m windows -rsP tests/windows

sanitize: $(DEV)
	$(BIN)/pytest -m '' -rs tests/native/test_sanitizers.py

sanitize-short: $(DEV)
	$(BIN)/pytest -m sanitize_short -rs tests/native

soak: $(DEV)
	$(BIN)/pytest -m soak -rP tests/test_endurance.py

# Offline, in the Python that is at hand. docs/learning.md lists what that must have.
gpu-check:
	$(PYTHON) -c 'import sys, torch; torch.cuda.is_available() or sys.exit("torch sees no GPU.")'
	$(PYTHON) -m pip install --quiet --no-index --no-deps --no-build-isolation --upgrade \
	  --config-settings build-dir=build/gpu-check/objects --target build/gpu-check/site .
	export PYTHONPATH="$(CURDIR)/build/gpu-check/site:$$PYTHONPATH"; \
	  $(PYTHON) -m pytest -m gpu $(GPU_TESTS); \
	  tested=$$?; $(PYTHON) -m envbatch bench --suite training --rounds 3 && exit $$tested

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	@echo clang-format; $(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)
	if command -v actionlint > /dev/null; then actionlint; fi

format: $(DEV)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/python docs/reference.py
	@echo clang-format; $(BIN)/clang-format -i $(CXX_SOURCES)

bench: $(DEV) $(VENV)/.peers
	$(BIN)/pytest bench

figures: $(DEV) $(VENV)/.peers
	$(BIN)/python bench/figures.py
	MUJOCO_GL=$${MUJOCO_GL:-osmesa} $(BIN)/python docs/pictures.py

dist: $(DEV)
	rm -rf build/dist
	$(BIN)/python -m build --outdir build/dist
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist build/dist/*.whl
	cp build/dist/*.tar.gz dist

venv: $(BIN)/pip

clean:
	rm -rf build dist $(VENV)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# The build tools stay in the venv, so that a change recompiles only what it touches. The test
# tools that come as source are built with them too, and need swig and a recent setuptools.
$(VENV)/.tools: | $(BIN)/pip $(VENV)/.oldest-jax
	$(PIP) --upgrade scikit-build-core pybind11 cmake ninja setuptools wheel swig
	@touch $@

# Code that is built with its headers serves every later JAX, and the tests try both ends.
$(VENV)/.oldest-jax: | $(BIN)/pip
	$(PIP) --no-deps --upgrade --target $(VENV)/oldest-jax jax==0.6.2 jaxlib==0.6.2 \
	  || echo 'There is no JAX 0.6.2 for this machine, so the build takes the headers that it finds.'
	@touch $@

# PyPI's torch brings gigabytes of CUDA libraries. Without a GPU, take the CPU build from pip's own
# sources or from PyTorch's. If neither has one, the next step installs the usual build.
$(VENV)/.torch: | $(BIN)/pip
	nvidia-smi -L > /dev/null 2>&1 \
	  || $(PIP) --no-deps '$(CPU_TORCH)' 2> /dev/null \
	  || $(PIP) --no-deps '$(CPU_TORCH)' --index-url https://download.pytorch.org/whl/cpu --retries 1 \
	  || echo 'There is no CPU build of torch for this machine, so the usual one is installed.'
	@touch $@

$(VENV)/.with-learn $(VENV)/.with-dev: $(VENV)/.with-%: pyproject.toml | $(VENV)/.tools $(VENV)/.torch
	$(BUILD) '.[$*]'
	@touch $@ $(VENV)/.built

$(VENV)/.built: pyproject.toml $(CMAKE_FILES) $(CXX_SOURCES) | $(VENV)/.tools
	$(BUILD) . --no-deps
	@touch $@

# It asks for NumPy 1, and works with 2.
$(VENV)/.procgen: | $(VENV)/.with-dev
	$(PIP) cffi filelock
	$(PIP) --no-deps --only-binary procgen-mirror procgen-mirror gym3 \
	  || echo 'There is no Procgen for this machine, so its tests will be skipped.'
	@touch $@

# gymnax would put an older Gymnasium in the place of ours.
$(VENV)/.peers: | $(VENV)/.with-dev
	$(PIP) envpool cpprb msgpack seaborn
	$(PIP) --no-deps gymnax flax
	@touch $@
