"""Episodes from arrays with a row for each step, as D4RL has them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from envbatch._support.inputs import as_array
from envbatch._vector.space_tree import bounds_of, holds_arrays
from envbatch.replay._batches import Episode
from envbatch.replay._continuity import Chain, find_chains
from envbatch.replay._layout import Columns, Layout, checked

_NEEDED = ("observations", "actions", "rewards", "terminals")
_OPTIONAL = ("timeouts", "next_observations")
# Minari's and Gymnasium's names.
_OTHER_NAMES = {"terminations": "terminals", "truncations": "timeouts"}


def read(
    given: Mapping[str, Any], observation_space: Space[Any] | None, action_space: Space[Any] | None
) -> tuple[Layout, Iterator[Episode]]:
    """Makes every check before it gives the first episode."""
    arrays = _columns(given)
    observations = arrays["observations"]
    following = arrays.get("next_observations")
    if following is not None:
        following = arrays["next_observations"] = _shaped(
            "next_observations", following, observations.shape[1:]
        )
    if action_space is None:
        action_space = _action_space(arrays["actions"])
    else:
        arrays["actions"] = _inside("actions", arrays["actions"], action_space)
    if observation_space is None:
        observation_space = _any_values(observations, following)
    else:
        for name in arrays.keys() & {"observations", "next_observations"}:
            arrays[name] = _inside(name, arrays[name], observation_space)
    arrays["actions"] = _shaped("actions", arrays["actions"], action_space.shape or ())
    chains = find_chains(observations, following, arrays["terminals"] | arrays["timeouts"])
    episodes = (episode for chain in chains for episode in _episodes(arrays, chain))
    return Layout(observation_space, action_space), episodes


def _columns(given: Mapping[str, Any]) -> Columns:
    keys: dict[str, str] = {}
    for key in given:
        name = _OTHER_NAMES.get(name := str(key).strip().lower(), name)
        if name in keys and name in (*_NEEDED, *_OPTIONAL):
            raise ValueError(f"The arrays have both {keys[name]!r} and {key!r}. Keep one of them.")
        keys[name] = key
    if missing := [name for name in _NEEDED if name not in keys]:
        raise ValueError(f"The arrays have no {missing[0]!r}, only {list(given)}.")
    for name in keys.keys() & {*_NEEDED, *_OPTIONAL}:
        if isinstance(given[keys[name]], Mapping):
            raise ValueError(
                f"{name} must be one array, not a dictionary. Join its parts, or record such steps "
                "with a DatasetWriter."
            )
    arrays = {name: as_array(given[keys[name]]) for name in (*_NEEDED, *_OPTIONAL) if name in keys}
    count = len(np.atleast_1d(arrays["rewards"]))
    arrays.setdefault("timeouts", np.zeros(count, bool))
    for name, array in arrays.items():
        if array.shape[:1] != (count,) or not count:
            raise ValueError(f"{name} has the shape {array.shape}, and there are {count} rewards.")
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{name} must hold numbers, not {array.dtype}.")
    for name in ("rewards", "terminals", "timeouts"):
        if arrays[name].size != count:
            raise ValueError(
                f"{name} must have one value a step, not the shape {arrays[name].shape}."
            )
        arrays[name] = arrays[name].reshape(count)
    for name in ("terminals", "timeouts"):
        flags = arrays[name]
        if len(wrong := np.flatnonzero((flags != 0) & (flags != 1))):
            raise ValueError(f"{name}[{wrong[0]}] is {flags[wrong[0]]}, but a flag is 0 or 1.")
        arrays[name] = flags.astype(bool)
    return arrays


def _shaped(name: str, array: NDArray[Any], row_shape: tuple[int, ...]) -> NDArray[Any]:
    """Axes of length 1 may be missing or added."""
    shape = (len(array), *row_shape)
    if [size for size in array.shape if size != 1] != [size for size in shape if size != 1]:
        raise ValueError(f"{name} has the shape {array.shape}, not {shape}.")
    return array.reshape(shape)


def _inside(name: str, array: NDArray[Any], space: Space[Any]) -> NDArray[Any]:
    """The values in the space's dtype and shape."""
    if not holds_arrays(space):
        raise TypeError(f"{name} is one array, so its space cannot be {space}.")
    given = _shaped(name, array, space.shape or ())
    dtype, (low, high) = np.dtype(space.dtype), bounds_of(space)
    # A value at a bound is not outside it just because the two were rounded differently.
    coarser = min(given.dtype, dtype, key=lambda each: each.itemsize)
    is_rounded = given.dtype.kind == dtype.kind == "f"

    def is_inside(values: NDArray[Any]) -> Any:
        with np.errstate(over="ignore"):
            least, each, most = (
                np.asarray(part, coarser) if is_rounded else part for part in (low, values, high)
            )
        return (least <= each) & (each <= most)

    if not (is_inside(given.min(axis=0)) & is_inside(given.max(axis=0))).all():
        index = tuple(np.argwhere(~is_inside(given))[0].tolist())
        raise ValueError(f"{name}{list(index)} is {given[index]}, which is outside {space}.")
    converted = checked(name, given, dtype, given.shape)
    return converted.clip(low, high) if is_rounded and given.dtype != dtype else converted


def _episodes(arrays: Columns, chain: Chain) -> Iterator[Episode]:
    own = {name: array[chain.rows] for name, array in arrays.items()}
    observations, following = own["observations"], own.get("next_observations")
    terminals, timeouts = own["terminals"], own["timeouts"]
    start = 0
    for last in chain.lasts.tolist():
        # Where the final observation was not kept, a step can be used only if nothing follows it.
        end = last + 1 if following is not None or terminals[last] else last
        final = (observations if following is None else following)[last : last + 1]
        yield Episode(
            np.concatenate([observations[start:end], final]),
            own["actions"][start:end],
            own["rewards"][start:end],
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
    if np.isnan(bound).any():
        raise ValueError(f"actions{np.argwhere(np.isnan(actions))[0].tolist()} is NaN.")
    return spaces.Box(-bound, bound, actions.shape[1:], actions.dtype.type)


def _any_values(observations: NDArray[Any], following: NDArray[Any] | None) -> Space[Any]:
    dtype = observations.dtype
    if following is not None and dtype.kind != "f" and following.dtype != dtype:
        with np.errstate(invalid="ignore"):
            if (following.astype(dtype) != following).any():
                dtype = np.result_type(dtype, following.dtype)
    kind = dtype.kind
    limits = np.iinfo(dtype) if kind in "iu" else None
    low, high = (limits.min, limits.max) if limits else (0, 1) if kind == "b" else (-np.inf, np.inf)
    return spaces.Box(low, high, observations.shape[1:], dtype.type)
