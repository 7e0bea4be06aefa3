"""Builds the C++ programs here, and plays play.cpp beside the extension."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from envbatch import _core, make_vec

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
# cmake and ninja are beside this Python.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
# The Makefile puts it there.
JAXLIB = Path(sys.prefix) / "oldest-jax" / "jaxlib"
STOP_AT_THE_FIRST = "-g1 -O1 -fno-sanitize-recover=all -fno-omit-frame-pointer"


def require(*programs):
    for program in programs:
        if shutil.which(program, path=PATH) is None:
            pytest.skip(f"needs {program}")


def run(*command, **keywords):
    environment = os.environ | {"PATH": PATH} | keywords.pop("env", {})
    subprocess.run([*map(str, command)], check=True, env=environment, **keywords)


def configure(name, **settings):
    """In a folder that lasts, so that only what has changed is compiled again."""
    folder = ROOT / "build" / name
    settings = {"ENVBATCH_JAXLIB": JAXLIB, **settings}
    definitions = [f"-D{key}={value}" for key, value in settings.items()]
    run("cmake", "-G", "Ninja", "-S", ROOT, "-B", folder, *definitions)
    return folder


def build(name, target="_core", **settings):
    folder = configure(name, **settings)
    run("cmake", "--build", folder, "--target", target, "--parallel", os.cpu_count())
    return folder


def assert_plays_as_the_extension(command, env_id, size, steps, tolerance=0):
    limit = 25
    with mock.patch.object(_core, "Pool", wraps=_core.Pool) as pool:
        envs = make_vec(env_id, size, max_episode_steps=limit)
    tables, blobs = pool.call_args.kwargs["tables"], pool.call_args.kwargs.get("blobs", {})
    names = [field for constant in envs._row.constants for field in constant.fields]
    constants = {name: rows[0].tobytes() for name, rows in envs._pool.read(names, None).items()}
    setup = f"{pool.call_args.args[0]} {size} {steps} 4 {limit}\n".encode()
    for named, dtype in ((tables, np.float64), (blobs, np.uint8), (constants, np.uint8)):
        setup += f" {len(named)}\n".encode()
        for name, values in named.items():
            array = np.asarray(memoryview(values) if dtype is np.uint8 else values, dtype)
            setup += f" {name} {array.size}\n".encode() + array.tobytes()
    played = subprocess.run(command, input=setup, stdout=subprocess.PIPE, check=True).stdout

    envs.reset(seed=0)
    offset, space = 0, envs.single_action_space
    for step in range(steps):
        numbers = (step * step // 5 + np.arange(size)) % 19
        actions = (numbers[:, None] - 9) / 8 if space.shape else numbers % space.n
        observations, rewards, *flags, _ = envs.step(actions)
        parts = observations if isinstance(observations, tuple) else [observations]
        for expected in (rewards.astype(float), *flags, *parts):
            theirs = np.frombuffer(played, expected.dtype, expected.size, offset)
            np.testing.assert_allclose(theirs, expected.ravel(), tolerance, tolerance)
            offset += expected.nbytes
    assert offset == len(played)
