"""Envs as scripts build them, one at a time and wrapped, beside the libraries they were for."""

import contextlib
import functools
import importlib.util
import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.vector.utils import batch_space

from envbatch import _install
from envbatch._families import family_of
from envbatch._families.bench_case import Case
from envbatch._make.from_functions import SyncVectorEnv
from envbatch._make.ids import find_spec
from envbatch._make.single import make
from envbatch._support import hardware
from envbatch._tools.bench.measure import Measurement, Timer, stepping, take_turns
from envbatch._tools.bench.peers import OURS, QUICKEST_START

Env = gymnasium.Env[Any, Any]
Makers = dict[str, Callable[[], Any]]

_ENVS, _ACTIONS = 8, 2048
_SB3 = "stable_baselines3"


class _Unknown(gymnasium.RewardWrapper[Any, Any]):
    def reward(self, reward: Any) -> Any:
        return 2 * reward


def _with_statistics(env_id: str) -> Env:
    return wrappers.RecordEpisodeStatistics(gymnasium.make(env_id))


def _cleanrl_atari(env_id: str) -> Env:
    from stable_baselines3.common import atari_wrappers as atari

    env: Env = atari.MaxAndSkipEnv(
        atari.NoopResetEnv(_with_statistics(env_id), noop_max=30), skip=4
    )
    env = atari.ClipRewardEnv(atari.FireResetEnv(atari.EpisodicLifeEnv(env)))
    env = wrappers.GrayscaleObservation(wrappers.ResizeObservation(env, (84, 84)))
    return wrappers.FrameStackObservation(env, 4)


def _cleanrl_mujoco(env_id: str) -> Env:
    env: Env = wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(gymnasium.make(env_id)))
    env = wrappers.NormalizeObservation(wrappers.ClipAction(env))
    env = wrappers.TransformObservation(env, lambda x: np.clip(x, -10, 10), env.observation_space)
    env = wrappers.NormalizeReward(env, gamma=0.99)
    return wrappers.TransformReward(env, lambda reward: np.clip(reward, -10, 10))  # type: ignore[call-overload]


def _vector_envs(make_env: Callable[[str], Env], env_id: str, is_known: bool = True) -> Makers:
    env_fns = [lambda: make_env(env_id) if is_known else _Unknown(make_env(env_id))] * _ENVS
    return {
        # First, since it forks, and the others may start threads.
        "gymnasium-async": lambda: gymnasium.vector.AsyncVectorEnv(env_fns),
        "gymnasium-sync": lambda: gymnasium.vector.SyncVectorEnv(env_fns),
        OURS.name: lambda: SyncVectorEnv(env_fns),
    }


def _sb3_atari(env_id: str) -> Makers:
    from stable_baselines3.common import env_util, vec_env

    def stacked(**how: Any) -> Any:
        return vec_env.VecFrameStack(env_util.make_atari_env(env_id, _ENVS, seed=0, **how), 4)

    def installed() -> Any:
        _install.install()
        try:
            return stacked()
        finally:
            _install.uninstall()

    start = {"start_method": QUICKEST_START}
    forking = {"vec_env_cls": vec_env.SubprocVecEnv, "vec_env_kwargs": start}
    return {"sb3-subproc": lambda: stacked(**forking), "sb3-dummy": stacked, OURS.name: installed}


def _single_envs(env_id: str) -> Makers:
    return {"gymnasium": lambda: gymnasium.make(env_id), OURS.name: lambda: make(env_id)}


_GAME = "BreakoutNoFrameskip-v4"
_UNKNOWN = ", and an unknown wrapper"
# The id, what is timed, the packages that it needs, and what makes each library's envs.
_CASES: list[tuple[str, str, tuple[str, ...], Callable[[str], Makers]]] = [
    *(
        (
            env_id,
            task + _UNKNOWN * (not is_known),
            needs,
            functools.partial(_vector_envs, chain, is_known=is_known),
        )
        for is_known in (True, False)
        for env_id, task, needs, chain in (
            ("CartPole-v1", "episode statistics", (), _with_statistics),
            (_GAME, "CleanRL's wrappers", ("ale_py", "cv2", _SB3), _cleanrl_atari),
            ("HalfCheetah-v5", "CleanRL's wrappers", ("mujoco",), _cleanrl_mujoco),
        )
    ),
    (_GAME, "make_atari_env and VecFrameStack", ("ale_py", "cv2", _SB3), _sb3_atari),
    ("CartPole-v1", "one env", (), _single_envs),
    ("ALE/Pong-v5", "one env", ("ale_py",), _single_envs),
    ("HalfCheetah-v5", "one env", ("mujoco",), _single_envs),
]


def script_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    """Those whose packages are installed."""
    return [
        functools.partial(_measure, env_id, task, makers, rounds, seconds)
        for env_id, task, needs, makers in _CASES
        if all(map(importlib.util.find_spec, needs))
    ]


def _measure(
    env_id: str, task: str, makers: Callable[[str], Makers], rounds: int, seconds: float
) -> Measurement:
    with contextlib.ExitStack() as stack:
        stack.enter_context(family_of(find_spec(env_id)).quiet_reference())
        stack.enter_context(warnings.catch_warnings())
        # CleanRL's wrappers give values outside their space.
        warnings.simplefilter("ignore", UserWarning)
        made = {
            name: stack.enter_context(contextlib.closing(each()))
            for name, each in makers(env_id).items()
        }
        timers = {name: _timer(made[name]) for name in (OURS.name, *made)}
        size = getattr(made[OURS.name], "num_envs", 1)
        case = Case(env_id, size, min(size, hardware.usable_cpus()), task=task)
        return Measurement(case, take_turns(timers, rounds, seconds), {})


def _timer(envs: Any) -> Timer:
    is_single, is_sb3s = isinstance(envs, gymnasium.Env), hasattr(envs, "env_method")
    space = batch_space(envs.action_space, envs.num_envs) if is_sb3s else envs.action_space
    space.seed(0)
    actions = itertools.cycle([space.sample() for _ in range(_ACTIONS)])
    envs.reset(**{} if is_sb3s else {"seed": 0})
    return _episodes(envs, actions) if is_single else stepping(envs, actions, envs.num_envs)


def _episodes(env: Env, actions: Iterator[Any]) -> Timer:
    def run(seconds: float) -> float:
        steps, elapsed, start = 0, 0.0, time.perf_counter()
        while elapsed < seconds:
            burst = steps // 8 + 1
            for action in itertools.islice(actions, burst):
                _, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    env.reset()
            steps += burst
            elapsed = time.perf_counter() - start
        return steps / elapsed

    return run
