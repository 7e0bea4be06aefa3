"""Which envs a call is about: `env_ids` and `reset_mask`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import as_array
from envbatch._vector import errors

# None is every env, in order.
EnvIds = NDArray[np.integer[Any]] | None
# The reset_mask for a pool that is part of a larger batch, and has none of the envs to reset.
NO_ENV = object()


def checked_env_ids(env_ids: Any, num_envs: int) -> EnvIds:
    if env_ids is None:
        return None
    ids = np.atleast_1d(as_array(env_ids))
    if ids.size == 0:
        return np.empty(0, np.uint32)
    if ids.dtype.kind not in "iu":
        raise TypeError(
            f"env_ids must be integers, not {ids.dtype}. For a mask, pass numpy.flatnonzero(mask)."
        )
    if ids.ndim != 1:
        raise ValueError(f"env_ids must be a flat list, not an array of shape {ids.shape}.")
    if ids.min() < 0 or ids.max() >= num_envs:
        wrong = ids[(ids < 0) | (ids >= num_envs)][0]
        raise ValueError(f"env_ids has {wrong}, but the envs are numbered 0 to {num_envs - 1}.")
    return ids.astype(np.uint32)


def distinct_env_ids(env_ids: Any, num_envs: int) -> NDArray[np.integer[Any]]:
    if (ids := checked_env_ids(env_ids, num_envs)) is None:
        return np.arange(num_envs)
    if len(set(envs := ids.tolist())) < len(envs):
        raise errors.named_twice(int(np.flatnonzero(np.bincount(ids) > 1)[0]))
    return ids


def for_each_env(values: Any, num_envs: int) -> Sequence[Any]:
    """What `set_attr` was given: a value for each env, or one for them all."""
    if not isinstance(values, list | tuple):
        return [values]
    if len(values) != num_envs:
        raise ValueError(
            f"A list for set_attr has a value for each env, but there are {num_envs} envs and "
            f"{len(values)} values."
        )
    return values


def to_restore(
    snapshots: Iterable[bytes], env_ids: Any, num_envs: int
) -> tuple[list[bytes], EnvIds]:
    if isinstance(snapshots, bytes | bytearray | str):
        raise TypeError("restore takes a list of snapshots, one for each env.")
    snapshots, ids = list(snapshots), checked_env_ids(env_ids, num_envs)
    count = num_envs if ids is None else len(ids)
    if len(snapshots) != count:
        raise ValueError(f"There are {count} envs to restore but {len(snapshots)} snapshots.")
    return snapshots, ids


def rows_of(
    name: str, values: Any, shape: tuple[int, ...], count: int, whole: bool
) -> NDArray[Any]:
    """Numbers in `shape` for all of `count` envs, or such a row for each."""
    kind = "whole numbers" if whole else "numbers"
    expected = f"{name} takes {kind} in shape {shape}, or {(count, *shape)} for each env's own"
    try:
        rows = as_array(values)
    except ValueError:
        raise ValueError(f"{expected}, not rows of unequal length.") from None
    if rows.dtype.kind not in ("iu" if whole else "iuf"):
        raise TypeError(f"{expected}, not values of type {rows.dtype}.")
    if rows.shape not in (shape, (count, *shape)):
        raise ValueError(f"{expected}, not shape {rows.shape}.")
    return rows


def reset_mask(options: Mapping[str, Any] | None, num_envs: int) -> NDArray[np.bool_] | None:
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"options must be a dictionary, not {options!r}.")
    if options is None or "reset_mask" not in options:
        return None
    if options["reset_mask"] is NO_ENV:
        return np.zeros(num_envs, bool)
    mask = as_array(options["reset_mask"])
    if mask.shape != (num_envs,):
        raise ValueError(f"reset_mask must have shape ({num_envs},), not {mask.shape}.")
    if mask.dtype != np.bool_:
        raise TypeError(
            f"reset_mask must be boolean, not {mask.dtype}, which could be flags or env ids."
        )
    if not mask.any():
        raise ValueError("reset_mask must be true for at least one env.")
    return mask.copy()
