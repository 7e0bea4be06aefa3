"""Checks a Python env by itself: its values fit its spaces, and a seed fixes its episodes."""

import contextlib
import copy
import math
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence

from envbatch._tools.check.compare import DifferenceError

_PARTS = ("observation", "reward", "terminated", "truncated")


def check_spaces(spec: EnvSpec, steps: int, seed: int) -> None:
    with _made(spec) as env:
        for where, (observation, reward, *flags) in _play(env, steps, seed):
            if observation not in env.observation_space:
                raise DifferenceError(
                    f"{where}: the observation {observation!r} is not in {env.observation_space}"
                )
            if not math.isfinite(reward):
                raise DifferenceError(f"{where}: the reward is {reward}")
            if any(flag not in (True, False) for flag in flags):
                raise DifferenceError(f"{where}: terminated and truncated are {flags}")


def check_determinism(spec: EnvSpec, steps: int, seed: int) -> None:
    """The second env has played before, so state that outlasts a seeded reset shows too."""
    with _made(spec) as fresh, _made(spec) as used:
        for _ in _play(used, min(steps, 20), seed + 1):
            pass
        plays = zip(_play(fresh, steps, seed), _play(used, steps, seed), strict=True)
        for (where, first), (_, second) in plays:
            for name, one, other in zip(_PARTS, first, second, strict=True):
                if not data_equivalence(one, other, exact=True):
                    raise DifferenceError(
                        f"{where}: two envs with one seed gave the {name}s {one!r} and {other!r}"
                    )


def _made(spec: EnvSpec) -> contextlib.AbstractContextManager[gymnasium.Env[Any, Any]]:
    return contextlib.closing(gymnasium.make(spec.id, disable_env_checker=True))


def _play(env: gymnasium.Env[Any, Any], steps: int, seed: int) -> Iterator[tuple[str, Any]]:
    actions = copy.deepcopy(env.action_space)
    actions.seed(seed)
    yield "the first reset", (env.reset(seed=seed)[0], 0, False, False)
    for step in range(1, steps + 1):
        result = env.step(actions.sample())[:4]
        yield f"step {step}", result
        if result[2] or result[3]:
            yield f"the reset after step {step}", (env.reset()[0], 0, False, False)
