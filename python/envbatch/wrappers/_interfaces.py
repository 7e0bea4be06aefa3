"""Wrappers that check what passes, or change only its types or form."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from envbatch._vector.actions import NestedActionFormat
from envbatch._vector.contract import Envs
from envbatch._vector.infos import unbatch
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch._vector.space_tree import SpaceTree, bounds_of, holds_arrays
from envbatch.wrappers._base import Mask, Wrapper
from envbatch.wrappers._finals import split
from envbatch.wrappers._observations import ObservationWrapper


class UnifyDtypes(ObservationWrapper):
    """Makes floats float32 and integers int32, in observations and actions, but for bytes.

    Args:
        env: The vector env to wrap.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.UnifyDtypes(make_vec("Taxi-v4", 2))
        >>> envs.reset(seed=0)[0].dtype
        dtype('int32')
    """

    def __init__(self, env: Envs) -> None:
        super().__init__(env)
        self._format = NestedActionFormat("UnifyDtypes", env.single_action_space, self.num_envs)
        seen, acted = SpaceTree(env.single_observation_space), self._format.tree
        self._observe(seen.nest_spaces(map(_unified, seen.leaves)))
        self._act_in(acted.nest_spaces(map(_unified, acted.leaves)))

    def observations(self, observations: Any) -> Any:
        """Casts a batch of any size."""
        pairs = zip(
            self._tree.leaves, self._tree.flatten(observations, "The observations"), strict=True
        )
        return self._tree.nest(
            each.astype(leaf.dtype) if holds_arrays(leaf) else each for leaf, each in pairs
        )

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        return self._format.checked(actions, env_ids)


class CheckSpaces(Wrapper):
    """Raises ValueError, naming the env, for an action or an observation outside its space.

    Args:
        env: The vector env to wrap.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.CheckSpaces(make_vec("Pendulum-v1", 2))
        >>> _ = envs.reset(seed=0)
        >>> envs.step([[0.0], [2.5]])  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        ValueError: The action of env 1 is ...
    """

    def __init__(self, env: Envs) -> None:
        super().__init__(env)
        self._format = NestedActionFormat("CheckSpaces", env.single_action_space, self.num_envs)

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        batch = self._format.checked(actions, env_ids)
        self._check("action", self._format.tree, batch, env_ids)
        return batch

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> tuple[Any, Info]:
        self._check("observation", self._tree, observations, None)
        return observations, info

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        self._check("observation", self._tree, result[0], env_ids)
        rows, finals = self._finals_of(result)
        if finals is not None:
            self._check(
                "final observation", self._tree, finals, rows if env_ids is None else env_ids[rows]
            )
        return result

    def _check(self, role: str, tree: SpaceTree, batch: Any, env_ids: EnvIds) -> None:
        count = self.num_envs if env_ids is None else len(env_ids)
        for path, leaf, values in zip(
            tree.paths, tree.leaves, tree.flatten(batch, f"The {role}s"), strict=True
        ):
            if holds_arrays(leaf) and (values.dtype, values.shape[1:]) != (leaf.dtype, leaf.shape):
                raise ValueError(
                    f"The {role}s{path} are {values.dtype} of shape {values.shape}, not in {leaf}."
                )
            if (row := _first_outside(leaf, values, count)) is not None:
                raise ValueError(
                    f"The {role}{path} of env {row if env_ids is None else env_ids[row]} is "
                    f"{values[row]!r}, which is not in {leaf}."
                )


class DictInfoToList(Wrapper):
    """Makes the info a list with a dictionary for each row. No other wrapper can follow it.

    Args:
        env: The vector env to wrap.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.DictInfoToList(make_vec("Taxi-v4", 2))
        >>> [sorted(info) for info in envs.reset(seed=0)[1]]
        [['action_mask', 'prob'], ['action_mask', 'prob']]
    """

    _is_outermost = True

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> tuple[Any, Any]:
        return observations, unbatch(info, self.num_envs)

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> Any:
        return *result[:4], unbatch(result[4], len(result[1]))


def _unified(leaf: Space[Any]) -> Space[Any]:
    if not holds_arrays(leaf) or leaf.dtype in (np.uint8, np.bool_):
        return leaf
    if isinstance(leaf, spaces.Discrete):
        return spaces.Discrete(leaf.n, start=leaf.start, dtype=np.int32)
    if isinstance(leaf, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(leaf.nvec, np.int32, start=leaf.start)
    if not isinstance(leaf, spaces.Box):
        return spaces.Box(0, 1, leaf.shape, np.int32)
    if leaf.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return spaces.Box(leaf.low.astype(np.float32), leaf.high.astype(np.float32))
    low, high = (
        each.astype(np.float64).clip(-(2**31), 2**31 - 1) for each in (leaf.low, leaf.high)
    )
    return spaces.Box(low.astype(np.int32), high.astype(np.int32), dtype=np.int32)


def _first_outside(leaf: Space[Any], values: Any, count: int) -> int | None:
    if not holds_arrays(leaf):
        return next(
            (row for row, each in enumerate(split(leaf, values, count)) if each not in leaf), None
        )
    low, high = bounds_of(leaf)
    outside = np.argwhere(~((values >= low) & (values <= high)))
    return int(outside[0, 0]) if len(outside) else None
