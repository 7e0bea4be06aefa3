"""Finds which numbers the envs' infos will have, and leaves the envs as they were."""

import contextlib
import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from envbatch._backends.native.vector_env import NativeVectorEnv
from envbatch._vector.contract import Envs
from envbatch.adapters._info_paths import Path, leaves_of, zeros_like
from envbatch.wrappers import RecordEpisodeStatistics
from envbatch.wrappers._layers import layers_of

# Zeros with the shape and type of one env's value.
Blanks = dict[Path, NDArray[Any]]

_EPISODE = {"r": 0.0, "l": 0, "t": 0.0}


def blanks_in(examples: Iterable[Mapping[Any, Any]]) -> Blanks:
    return _blanks(pair for example in examples for pair in leaves_of(example))


def blanks_of(envs: Envs) -> Blanks:
    pool = envs.unwrapped
    found = _of_the_engine(pool) if isinstance(pool, NativeVectorEnv) else blanks_in(_trial(pool))
    return found | blanks_in(_episodes(layers_of(envs)))


def _blanks(values: Iterable[tuple[Path, Any]]) -> Blanks:
    blanks: Blanks = {}
    for path, value in values:
        if (blank := zeros_like(value)) is not None:
            known = blanks.get(path, blank)
            blanks[path] = blank.astype(np.result_type(known, blank))
    groups = {path[:end] for path in blanks for end in range(1, len(path))}
    return {path: blank for path, blank in blanks.items() if path not in groups}


def _of_the_engine(pool: NativeVectorEnv) -> Blanks:
    columns = tuple(
        None if dtype.kind == "S" else np.zeros((1, *shape), dtype)
        for _, dtype, shape in pool._pool.columns()
    )
    info = pool._results.fixed(columns, np)[1]
    return _blanks((path, values[0]) for path, (values, _) in info.items())


def _trial(pool: Any) -> list[Mapping[Any, Any]]:
    """A trial of the envs themselves would count in their wrappers' statistics."""
    examples: list[Mapping[Any, Any]] = []
    # An env may refuse a copy or a random action. The keys that this hides are named later.
    with contextlib.suppress(Exception), contextlib.closing(_spare(pool)) as env:
        examples += _episodes(_wrappers_of(env))
        examples.append(copy.copy(env.reset(seed=0)[1]))
        actions = copy.deepcopy(env.action_space)  # whose generator may be the user's
        actions.seed(0)
        examples.append(env.step(actions.sample())[4])
    return examples


def _spare(pool: Any) -> Any:
    if isinstance(getattr(pool, "envs", None), list):
        return copy.deepcopy(pool.envs[0])
    return (getattr(pool, "env_fns", None) or pool._env_fns)[0]()


def _wrappers_of(env: Any) -> Iterator[Any]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def _episodes(wrappers: Iterable[Any]) -> Iterator[Mapping[Any, Any]]:
    """These keys come only with an episode's end."""
    for wrapper in wrappers:
        if isinstance(wrapper, RecordEpisodeStatistics):
            yield {wrapper._key: _EPISODE}
        elif hasattr(wrapper, "_stats_key"):
            yield {wrapper._stats_key: _EPISODE}
        elif type(wrapper).__name__ == "Monitor":
            yield {"episode": _EPISODE}
