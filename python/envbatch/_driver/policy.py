"""Calls a user's policy for some of the envs, and keeps its carry."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from envbatch._support.inputs import as_array, is_tensor
from envbatch._support.trees import map_leaves

Policy = Callable[..., Any]
Extras = dict[str, NDArray[Any]]


class PolicyCaller:
    def __init__(self, action_space: Space[Any], num_envs: int, carry: Any) -> None:
        self._action_space = action_space

        def checked(leaf: Any) -> Any:
            leaf = _copy(leaf)
            if leaf.shape[:1] != (num_envs,):
                raise ValueError(
                    f"Each array of the carry needs a row for each of the {num_envs} envs, and one "
                    f"has the shape {tuple(leaf.shape)}."
                )
            return leaf

        self._initial = map_leaves(checked, carry)
        self.carry = map_leaves(_copy, self._initial)

    def __call__(
        self,
        policy: Policy,
        observations: Any,
        env_ids: NDArray[np.int64],
        is_first: NDArray[np.bool_],
    ) -> tuple[Any, Extras]:
        if self.carry is None:
            actions, extras = policy(observations), {}
            if self._has_extras(actions):
                actions, extras = actions
        else:
            env_ids = env_ids.copy()  # torch warns of an index that is read-only
            starting = env_ids[is_first]
            map_leaves(
                lambda rows, initial: _put(rows, starting, initial[starting]),
                self.carry,
                self._initial,
            )
            output = policy(observations, map_leaves(lambda rows: rows[env_ids], self.carry))
            if not isinstance(output, tuple) or len(output) not in (2, 3):
                raise TypeError(
                    "With a carry, a policy returns (actions, carry) or (actions, carry, extras)."
                )
            actions, carry, extras = output if len(output) == 3 else (*output, {})
            map_leaves(lambda rows, new: _put(rows, env_ids, new), self.carry, carry)
        return actions, _checked_extras(extras, len(env_ids)) if extras else {}

    def initial_of(self, envs: range) -> Any:
        return map_leaves(lambda rows: rows[np.array(envs)], self._initial)

    def carry_of(self, envs: range) -> Any:
        return map_leaves(lambda rows: rows[np.array(envs)], self.carry)

    def set_carry(self, envs: range, carry: Any) -> None:
        map_leaves(lambda rows, new: _put(rows, np.array(envs), new), self.carry, carry)

    def _has_extras(self, output: Any) -> bool:
        if not (isinstance(output, tuple) and len(output) == 2 and isinstance(output[1], Mapping)):
            return False
        space = self._action_space
        last = space[1] if isinstance(space, spaces.Tuple) and len(space) == 2 else None
        return not isinstance(last, spaces.Dict) or set(last.keys()) != set(output[1])


def _copy(leaf: Any) -> Any:
    return leaf.detach().clone() if is_tensor(leaf) else np.array(leaf)


def _put(rows: Any, env_ids: NDArray[np.int64], values: Any) -> None:
    if not is_tensor(rows):
        values = as_array(values)
        # Zeros of an integer type would round the state for ever after.
        if not np.can_cast(values.dtype, rows.dtype, "same_kind"):
            raise TypeError(f"The carry began as {rows.dtype}, and the policy gave {values.dtype}.")
    elif is_tensor(values):
        values = values.detach().to(rows)
    else:
        values = rows.new_tensor(values)
    if tuple(values.shape) != (expected := (len(env_ids), *rows.shape[1:])):
        raise ValueError(f"The policy gave a carry of shape {tuple(values.shape)}, not {expected}.")
    rows[env_ids] = values


def _checked_extras(extras: Mapping[str, Any], count: int) -> Extras:
    arrays = {name: np.array(as_array(values)) for name, values in extras.items()}
    for name, array in arrays.items():
        if array.shape[:1] != (count,):
            raise ValueError(
                f"The policy's extra {name!r} must be an array with a row for each of {count} "
                f"envs, not one of shape {array.shape}."
            )
    return arrays
