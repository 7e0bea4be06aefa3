"""Plays a lifted env or batch beside the Python one that it stands for."""

import contextlib

import numpy as np
from envbatch._single.lifting import layers_of
from envbatch._single.link import link_of

GAME = "ale_py:BreakoutNoFrameskip-v4"


def assert_equal(ours, expected, tolerance=0.0, path=""):
    """With the same types, and the same bits unless there is a tolerance. Times may differ."""
    assert type(ours) is type(expected), f"{path}: {ours!r} is not {expected!r}"
    if isinstance(ours, dict):
        assert list(ours) == list(expected), path
        for key in ours.keys() - {"t"}:
            assert_equal(ours[key], expected[key], tolerance, f"{path}[{key!r}]")
    elif isinstance(ours, list | tuple) or getattr(ours, "dtype", None) == np.dtype(object):
        for index, pair in enumerate(zip(ours, expected, strict=True)):
            assert_equal(*pair, tolerance, f"{path}[{index}]")
    elif tolerance and np.asarray(ours).dtype.kind == "f":
        np.testing.assert_allclose(ours, expected, tolerance, tolerance, err_msg=path, strict=True)
    else:
        np.testing.assert_array_equal(ours, expected, path, strict=True)


def play_envs(ours, theirs, steps, seed=0, tolerance=0.0, act=lambda action: action):
    """Gives how many episodes ended. Without a seed, they carry on."""
    if seed is not None:
        assert_equal(ours.reset(seed=seed), theirs.reset(seed=seed), tolerance, "reset")
    theirs.action_space.seed(steps)
    endings = 0
    for step in range(steps):
        action = act(theirs.action_space.sample())
        assert_equal(ours.step(action), result := theirs.step(action), tolerance, f"step {step}")
        if result[2] or result[3]:
            assert_equal(ours.reset(), theirs.reset(), tolerance, f"reset after step {step}")
            endings += 1
    return endings


def play_batches(ours, theirs, steps, seed=0, act=lambda actions: actions):
    if seed is not None:
        assert_equal(ours.reset(seed=seed), theirs.reset(seed=seed), path="reset")
    theirs.action_space.seed(steps)
    endings = 0
    for step in range(steps):
        actions = act(theirs.action_space.sample())
        assert_equal(ours.step(actions), result := theirs.step(actions), path=f"step {step}")
        ended = result[2] | result[3]
        endings += ended.sum()
        if theirs.metadata["autoreset_mode"].value == "Disabled" and ended.any():
            resets = (envs.reset(options={"reset_mask": ended.copy()}) for envs in (ours, theirs))
            assert_equal(*resets, path=f"reset after step {step}")
    return endings


def native_steps(env):
    """How many steps its outermost lifted layer has taken natively."""
    return next(filter(None, map(link_of, layers_of(env)))).slot.native_steps


@contextlib.contextmanager
def installed(**options):
    from envbatch import _install

    _install.install(**options)
    try:
        yield
    finally:
        _install.uninstall()
