"""Gives Gymnasium's env the state of each env with fast physics, and compares their next steps."""

from typing import Any

import numpy as np

from envbatch._families.mujoco import arrays
from envbatch._simulators.mujoco.library import collecting_warnings, import_mujoco
from envbatch._simulators.mujoco.state import state_signature, state_sizes
from envbatch._simulators.rigid.trial import converged, relative_errors

_RUNNING = 0


class Judge:
    def __init__(self, envs: Any) -> None:
        own = envs._reference_envs[0].unwrapped
        self._envs = envs
        self._reference: Any = object.__new__(type(own))
        vars(self._reference).update(vars(own), model=converged(own.model), render_mode=None)
        self._reference.data = import_mujoco().MjData(self._reference.model)
        self._state = list(state_sizes(self._reference.model))

    def __call__(self, actions: Any) -> tuple[Any, list[float]]:
        fields = [*self._state, *arrays.CONSTANTS.values(), *arrays.POSITIONS, "needs_forward"]
        before = self._envs._pool.read([*fields, "phase"], None)
        observations, rewards, terminated, *_ = self._envs.step(actions)
        ours = np.column_stack([observations, rewards, terminated])
        stepped = np.flatnonzero(before["phase"] == _RUNNING).tolist()
        with collecting_warnings():
            theirs = [
                self._step({name: before[name][env] for name in fields}, actions[env])
                for env in stepped
            ]
        errors = relative_errors(ours[stepped], np.array(theirs)).tolist() if stepped else []
        return observations, errors

    def _step(self, before: dict[str, Any], action: Any) -> Any:
        mujoco, env = import_mujoco(), self._reference
        for path, field in arrays.CONSTANTS.items():
            arrays.array_at(env, path).flat[:] = before[field]
        state = np.concatenate([before[part] for part in self._state])
        mujoco.mj_setState(env.model, env.data, state, state_signature())
        if before["needs_forward"]:
            mujoco.mj_kinematics(env.model, env.data)
        else:
            for name in arrays.POSITIONS:
                getattr(env.data, name).flat[:] = before[name]
        observation, reward, terminated, *_ = env.step(np.asarray(action, np.float32))
        return np.append(observation, (reward, terminated))
