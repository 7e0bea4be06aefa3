"""Baselines that do nothing but MuJoCo's steps, from the states that envbatch passes through."""

import functools
import importlib.util
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._families.bench_case import Case, MakePeer, MakeVec, UnavailableError, random_actions
from envbatch._simulators.mujoco.library import import_mujoco
from envbatch._simulators.mujoco.state import state_signature, state_sizes

# Every env's state with its action in place, and the envs that step. The others reset, for free.
_Call = tuple[NDArray[np.float64], NDArray[np.intp]]


@functools.lru_cache(maxsize=1)
def _recording(make_vec: MakeVec, env_id: str, num_envs: int) -> tuple[Any, int, list[_Call]]:
    with make_vec(env_id, num_envs) as envs:
        assert isinstance(envs, NativeVectorEnv)
        reference: Any = envs._reference_envs[0].unwrapped
        parts = list(state_sizes(reference.model))
        envs.reset(seed=0)
        calls, ended = [], np.zeros(num_envs, bool)
        for actions in random_actions(envs):
            state = envs._pool.read(parts, None) | {"ctrl": actions}
            calls.append((np.hstack([state[part] for part in parts]), np.flatnonzero(~ended)))
            ended = np.logical_or(*envs.step(actions)[2:4])
    return reference.model, reference.frame_skip, calls


class _Replay:
    def __init__(self, case: Case, make_vec: MakeVec) -> None:
        self._model, self._frames, self._calls = _recording(make_vec, case.env_id, case.num_envs)
        self._mujoco = import_mujoco()

    def reset(self) -> None:
        self._next = itertools.cycle(self._calls).__next__

    def close(self) -> None:
        pass


class BareSteps(_Replay):
    """`mj_step` on one thread and one MjData."""

    def __init__(self, case: Case, make_vec: MakeVec) -> None:
        super().__init__(case, make_vec)
        self._data, self._signature = self._mujoco.MjData(self._model), state_signature()
        self._calls = [(states[stepping], stepping) for states, stepping in self._calls]

    def step(self, actions: Any) -> None:
        load, step = self._mujoco.mj_setState, self._mujoco.mj_step
        model, data, signature, frames = self._model, self._data, self._signature, self._frames
        for state in self._next()[0]:
            load(model, data, state, signature)
            step(model, data, frames)


class BatchedSteps(_Replay):
    def __init__(self, case: Case, make_vec: MakeVec) -> None:
        super().__init__(case, make_vec)
        if importlib.util.find_spec("mujoco.batch") is None:
            raise UnavailableError("needs MuJoCo 4.2")
        batch = importlib.import_module("mujoco.batch")
        self._batch = batch.Batch(self._model, case.num_envs, case.threads)

    def step(self, actions: Any) -> None:
        states, stepping = self._next()
        self._batch.state[:] = states
        self._batch.step(None if len(stepping) == len(states) else stepping, self._frames)


PEERS: dict[str, MakePeer] = {"mj-step": BareSteps, "mujoco-batch": BatchedSteps}
