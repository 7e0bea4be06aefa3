"""Gives dm_control's env the state of each env with fast physics, and compares their next steps."""

import copy
from typing import Any

import numpy as np

from envbatch._families.dm_control import package
from envbatch._families.dm_control.attributes import StandIn
from envbatch._families.dm_control.trial import flat_observation
from envbatch._simulators.rigid.trial import converge, relative_errors

_RUNNING = 0


class Judge:
    def __init__(self, envs: Any) -> None:
        self._envs, self._reference = envs, copy.deepcopy(envs._inner)
        converge(self._reference.physics.model.ptr)
        self._stand_in = StandIn(self._reference, envs._layout)

    def __call__(self, actions: Any) -> tuple[Any, list[float]]:
        pool = self._envs._pool
        before = pool.read([*self._stand_in.fields, "phase"], None)
        observations, rewards, *_ = self._envs.step(actions)
        ours = np.column_stack([pool.read(["observation"], None)["observation"], rewards])
        stepped, theirs = np.flatnonzero(before["phase"] == _RUNNING).tolist(), []
        with package.quietly():
            for env in stepped:
                self._stand_in.load(before, env)
                step = self._reference.step(np.asarray(actions[env]))
                theirs.append(np.append(flat_observation(step.observation), step.reward))
        errors = relative_errors(ours[stepped], np.array(theirs)).tolist() if stepped else []
        return observations, errors
