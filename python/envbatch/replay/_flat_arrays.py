"""Episodes from arrays with a row for each step, as D4RL has them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from envbatch._inputs import as_array
from envbatch.replay._batches import Episode
from envbatch.replay._layout import Layout

_NEEDED = ("observations", "actions", "rewards", "terminals")
_OPTIONAL = ("timeouts", "next_observations")
# Minari's and Gymnasium's names.
_OTHER_NAMES = {"terminations": "terminals", "truncations": "timeouts"}


def read(
    given: Mapping[str, Any], observation_space: Space[Any] | None, action_space: Space[Any] | None
) -> tuple[Layout, Iterator[Episode]]:
    keys = {_OTHER_NAMES.get(key.lower(), key.lower()): key for key in given}
    if missing := [name for name in _NEEDED if name not in keys]:
        raise ValueError(f"The arrays have no {missing[0]!r}, only {list(given)}.")
    arrays = {name: as_array(given[keys[name]]) for name in (*_NEEDED, *_OPTIONAL) if name in keys}
    count = len(arrays["rewards"])
    arrays.setdefault("timeouts", np.zeros(count, bool))
    for name, array in arrays.items():
        if array.shape[:1] != (count,) or not count:
            raise ValueError(f"{name} has the shape {array.shape}, and there are {count} rewards.")
    for name in ("rewards", "terminals", "timeouts"):
        if arrays[name].size != count:
            raise ValueError(
                f"{name} must have one value a step, not the shape {arrays[name].shape}."
            )
        arrays[name] = arrays[name].reshape(count)

    if action_space is None:
        action_space = _action_space(arrays["actions"])
    if isinstance(action_space, spaces.Discrete) and arrays["actions"].shape == (count, 1):
        arrays["actions"] = arrays["actions"].reshape(count)
    if observation_space is None:
        observation_space = _any_values(arrays["observations"])
    return Layout(observation_space, action_space), _episodes(arrays)


def _episodes(arrays: dict[str, NDArray[Any]]) -> Iterator[Episode]:
    observations, following = arrays["observations"], arrays.get("next_observations")
    terminals, timeouts = arrays["terminals"].astype(bool), arrays["timeouts"].astype(bool)
    ends = terminals | timeouts
    ends[-1] = True
    if following is not None:
        if following.shape != observations.shape:
            raise ValueError(
                f"next_observations has the shape {following.shape}, not {observations.shape}."
            )
        # `qlearning_dataset` drops the step that timed out, and leaves only this trace.
        ends[:-1] |= (following[:-1] != observations[1:]).any(axis=tuple(range(1, following.ndim)))
    start = 0
    for last in ends.nonzero()[0].tolist():
        # Where the final observation was not kept, a step can be used only if nothing follows it.
        end = last + 1 if following is not None or terminals[last] else last
        final = (observations if following is None else following)[last : last + 1]
        yield Episode(
            np.concatenate([observations[start:end], final]),
            arrays["actions"][start:end],
            arrays["rewards"][start:end],
            extras={},
            has_start=True,
            terminated=bool(terminals[last]),
            truncated=bool(timeouts[last] and not terminals[last]),
        )
        start = last + 1


def _action_space(actions: NDArray[Any]) -> Space[Any]:
    if actions.dtype.kind in "biu":
        if actions.size != len(actions) or actions.min() < 0:
            raise ValueError("These integer actions are not one choice a step. Pass action_space.")
        return spaces.Discrete(int(actions.max()) + 1)
    bound = np.maximum(np.abs(actions).max(axis=0), 1).astype(actions.dtype)
    return spaces.Box(-bound, bound, actions.shape[1:], actions.dtype.type)


def _any_values(array: NDArray[Any]) -> Space[Any]:
    kind, dtype = array.dtype.kind, array.dtype.type
    if kind not in "biuf":
        raise TypeError(f"observations must hold numbers, not {array.dtype}.")
    limits = np.iinfo(dtype) if kind in "iu" else None
    low, high = (limits.min, limits.max) if limits else (0, 1) if kind == "b" else (-np.inf, np.inf)
    return spaces.Box(low, high, array.shape[1:], dtype)
