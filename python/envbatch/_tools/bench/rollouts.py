"""Rollouts on Ray's actors, of a thread each, beside this machine's own threads."""

import contextlib
import functools
import importlib.util
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from envbatch._driver.driver import Driver
from envbatch._families.bench_case import Case, random_actions
from envbatch._make.entry import make_vec
from envbatch._make.ids import find_spec
from envbatch._support import hardware
from envbatch._support.extras import require_extra
from envbatch._tools.bench.measure import Measurement, Timer, repeating, stepping, take_turns
from envbatch._tools.bench.peers import OURS

_LENGTH, _ROLLOUTS_A_RUN, _BATCHES_A_PLAIN_RUN = 128, 3, 32
# Each with the package that it needs.
_CASES = [
    ("ALE/Pong-v5", 64, "ale_py"),
    ("ALE/Seaquest-v5", 64, "ale_py"),
    ("CartPole-v1", 4096, "gymnasium"),
]


def rollout_tasks(rounds: int, seconds: float) -> list[Callable[[], Measurement]]:
    require_extra("ray", "ray")
    return [
        functools.partial(_measure, env_id, num_envs, rounds, seconds)
        for env_id, num_envs, package in _CASES
        if importlib.util.find_spec(package)
    ]


def _measure(env_id: str, num_envs: int, rounds: int, seconds: float) -> Measurement:
    spec, cpus = find_spec(env_id), hardware.usable_cpus()
    with contextlib.ExitStack() as stack:
        on_ray = make_vec(spec, num_envs, backend="ray", num_workers=cpus, num_threads=1)
        stack.enter_context(on_ray)
        bare, driven = (stack.enter_context(make_vec(spec, num_envs)) for _ in range(2))
        bare.reset(seed=0)
        actions, driver = random_actions(bare), Driver(on_ray, seed=0)
        timers = {
            OURS.name: _driving(driver, actions, _LENGTH),
            "local-pool": stepping(bare, itertools.cycle(actions), num_envs),
            "local-driver": _driving(Driver(driven, seed=0), actions, None),
            "ray-step-by-step": _driving(driver, actions, None),
        }
        rates = take_turns(timers, rounds, seconds)
    return Measurement(Case(env_id, num_envs, cpus, "ray", f"rollouts of {_LENGTH}"), rates, {})


def _driving(driver: Driver, actions: list[Any], rollout: int | None) -> Timer:
    # The policy costs next to nothing, so that what is timed is the envs and the way to them.
    table, generator = np.array(actions[:16]), np.random.default_rng(0)
    # A run ends with a short rollout, which makes up for its autoreset steps.
    steps = driver.envs.num_envs * (rollout * _ROLLOUTS_A_RUN if rollout else _BATCHES_A_PLAIN_RUN)

    def policy(observations: Any) -> Any:
        return table[generator.integers(len(table)), : len(observations)]

    return repeating(lambda: driver.run(policy, steps, rollout=rollout), steps)
