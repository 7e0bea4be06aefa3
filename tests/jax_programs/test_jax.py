"""Runs under_jit.py in a process of its own, since JAX's threads would endanger later forks."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from support import run_python

HERE = Path(__file__).parent
PROJECT = HERE.parent.parent / "pyproject.toml"
# The Makefile puts it there, and builds with its headers.
OLDEST = Path(sys.prefix) / "oldest-jax"


def run_tests(*arguments, **environment):
    command = [sys.executable, "-m", "pytest", "-q", HERE / "under_jit.py", *arguments]
    assert subprocess.run(command, env=os.environ | environment).returncode == 0


@pytest.mark.thorough
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("marks", ["not slow", pytest.param("slow", marks=pytest.mark.slow)])
def test_on_the_installed_jax(marks):
    run_tests("-m", marks)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("names", ["stale", pytest.param("", marks=pytest.mark.slow)])
def test_the_same_build_serves_the_oldest_jax(names):
    if not (OLDEST / "jaxlib").exists():
        pytest.skip("needs the oldest JAX, which `make test` fetches")
    [found] = metadata.distributions(name="jax", path=[str(OLDEST)])
    assert f'"jax>={found.version}"' in PROJECT.read_text()
    paths = os.pathsep.join([str(OLDEST), *filter(None, [os.environ.get("PYTHONPATH")])])
    run_tests("-m", "not slow", "-k", names, PYTHONPATH=paths, EXPECTED_JAX=found.version)


def test_only_to_jax_needs_jax():
    program = """
        import sys
        sys.modules["jax"] = sys.modules["jaxlib"] = None
        import envbatch.adapters
        try:
            envbatch.adapters.to_jax(envbatch.make_vec("CartPole-v1", 2))
        except ImportError as error:
            print(error)
    """
    assert 'pip install "envbatch[jax]"' in run_python(program)
