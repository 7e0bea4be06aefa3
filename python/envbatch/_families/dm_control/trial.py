"""Plays a few steps of the native task beside the installed one, which may be of any version."""

import copy
from typing import Any

import numpy as np

from envbatch._backends.native.lone_pool import lone_pool
from envbatch._backends.native.rows import NotNative
from envbatch._families.dm_control import package, suite
from envbatch._families.dm_control.description import describe
from envbatch._families.dm_control.loans import Workspace, loans_of
from envbatch._families.dm_control.presentation import Presentation
from envbatch._vector.seeds import as_words

_STEPS, _TOLERANCE = 4, 1e-9


def passed_trial(env: Any, name: str) -> Any:
    """Gives a copy of the env that has been reset, or raises NotNative.

    A task's first reset also makes changes to its model that then stay, such as a target's size.
    """
    describe(env, Presentation(), name, sorts_entries=False)  # before any code of the user's runs
    twin = copy.deepcopy(env)
    twin.task._random = np.random.RandomState(0)
    try:
        with package.quietly():
            _play(twin, name)
    except (ValueError, IndexError, RuntimeError) as error:
        raise NotNative(
            f"The native {name} is not the task of the installed dm_control: {error}."
        ) from None
    return twin


def flat_observation(observation: Any) -> Any:
    return np.concatenate([np.ravel(each) for each in observation.values()])


def _play(env: Any, name: str) -> None:
    step, workspace = env.reset(), Workspace.like(env.physics.model.ptr)
    description = describe(env, Presentation(), name, sorts_entries=False)
    pool = lone_pool(
        suite.ROW.kind,
        "generic",
        "NextStep",
        tables=description.tables,
        blobs=description.blobs,
        loans=loans_of([workspace]),
        lender=workspace,
    )
    columns = pool.reset(as_words([0]), [], None)
    actions = np.random.default_rng(0).uniform(-1, 1, (_STEPS, 1, workspace.model.nu))
    for action in actions:
        ours = [*pool.read(["observation"], None)["observation"][0], *columns[0], *columns[2]]
        theirs = [*flat_observation(step.observation), step.reward or 0, step.last()]
        if not np.allclose(ours, theirs, _TOLERANCE, _TOLERANCE):
            raise ValueError("their first steps differ")
        step, columns = env.step(action[0]), pool.step(action, ())
    pool.close()
