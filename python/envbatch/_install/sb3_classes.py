"""Stable-Baselines3's vector classes, as `install` has them."""

import contextlib
import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    StackedObservations,
    SubprocVecEnv,
    VecEnv,
    VecFrameStack,
)

from envbatch import _core
from envbatch._install.patching import replace, take_over_init
from envbatch._install.probing import probe
from envbatch._make.from_functions import lifted_functions
from envbatch._single import journal
from envbatch._single.link import Options
from envbatch.adapters._sb3_functions import SB3VecEnv

Initialise = Callable[[Any], None]


def install(undoing: contextlib.ExitStack) -> None:
    take_over_init(undoing, DummyVecEnv, _start_dummy)
    take_over_init(undoing, SubprocVecEnv, _start_subprocesses)
    original = VecFrameStack.__init__

    @functools.wraps(original)
    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if type(self.stacked_obs) is StackedObservations:
            self.stacked_obs.__class__ = PixelStacks

    replace(undoing, VecFrameStack, "__init__", initialise)


class PixelStacks(StackedObservations[Any]):
    """NumPy is slow along a short last axis: stacking would cost as much as the game."""

    def update(self, observations: Any, dones: Any, infos: Any) -> Any:
        ended = np.flatnonzero(dones).tolist()
        if not (
            all(
                _is_packed_bytes(each)
                for each in (observations, getattr(self, "stacked_obs", None))
            )
            and not self.channels_first
            and observations.shape[:-1] == self.stacked_obs.shape[:-1]
            and all("terminal_observation" in infos[env] for env in ended)
        ):
            return super().update(observations, dones, infos)
        before: Any = self.stacked_obs
        channels = observations.shape[-1]
        self.stacked_obs = _core.shift_in(before, observations)
        for env in ended:
            last = before[env, ..., channels:], infos[env]["terminal_observation"]
            infos[env]["terminal_observation"] = np.concatenate(last, axis=-1)
            self.stacked_obs[env] = _core.shift_in(np.zeros_like(before[env]), observations[env])
        return self.stacked_obs, infos


def _is_packed_bytes(array: Any) -> bool:
    return type(array) is np.ndarray and array.dtype == np.uint8 and array.flags.c_contiguous


class _WithoutProcesses(SubprocVecEnv):
    """A SubprocVecEnv by type alone. DummyVecEnv leaves these two to its base."""

    __init__ = VecEnv.__init__
    has_attr = VecEnv.has_attr


class InstalledSubproc(SB3VecEnv, _WithoutProcesses):
    waiting = closed = False

    def step_wait(self) -> Any:
        *results, infos = super().step_wait()
        return *results, tuple(infos)

    # Values cross to and from a process as copies, so the envs never share one.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return list(map(copy.deepcopy, super().get_attr(attr_name, indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        for index in self._get_indices(indices):
            super().set_attr(attr_name, copy.deepcopy(value), index)

    def env_method(
        self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any
    ) -> list[Any]:
        results = []
        for index in self._get_indices(indices):
            args, kwargs = copy.deepcopy((method_args, method_kwargs))
            results += copy.deepcopy(
                super().env_method(method_name, *args, indices=index, **kwargs)
            )
        return results

    def _rewards(self) -> Any:
        # Unlike DummyVecEnv, it does not round them to float32.
        return self._player.rewards.copy()


InstalledSubproc.__name__ = SubprocVecEnv.__name__


def _start_dummy(envs: Any, options: Options, initialise: Initialise, env_fns: Any) -> None:
    envs.__class__ = SB3VecEnv
    envs._start(lifted_functions(env_fns, options), options)


def _start_subprocesses(
    envs: Any, options: Options, initialise: Initialise, env_fns: Any, *_: Any, **__: Any
) -> None:
    found = probe(env_fns, options, may_make_any=False)
    if isinstance(found, list):
        envs.__class__ = InstalledSubproc
        envs._start([lambda env=env: env for env in found], options)
    else:
        initialise(lifted_functions(env_fns, options))
        journal.note(envs, found, "in processes")
