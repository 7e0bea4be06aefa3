"""Actions as people have them, checked and turned into one packed array."""

import numbers
import sys
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from envbatch._support.inputs import without_tensors
from envbatch._vector.errors import InvalidAction, InvalidActionType, about_env
from envbatch._vector.selection import EnvIds
from envbatch._vector.space_tree import SpaceTree, bounds_of, holds_arrays

# A set checks this many actions in less time than NumPy takes to start.
_FEW = 128


class ActionFormat:
    """`env_ids` says which env each row is for; None is all of them, in order."""

    def __init__(self, env_name: str, space: gymnasium.Space[Any], num_envs: int) -> None:
        self._env_name = env_name
        self._bounds = _whole_bounds(space)
        self._choices: frozenset[int] = frozenset()
        if (
            self._bounds
            and not space.shape
            and max(self._bounds[1] - self._bounds[0], num_envs) <= _FEW
        ):
            self._choices = frozenset(range(self._bounds[0], self._bounds[1] + 1))
        self._dtype = np.dtype(np.dtype(space.dtype).type)  # not a copy, as after unpickling
        self._row_shape = space.shape or ()
        self._batch_shape = (num_envs, *self._row_shape)

    def pack(self, actions: Any, env_ids: EnvIds = None) -> NDArray[Any]:
        """An array of the space's dtype. Range and NaN are left to the engine, which is faster."""
        shape = self._batch_shape if env_ids is None else (len(env_ids), *self._row_shape)
        if (
            type(actions) is np.ndarray
            and actions.dtype is self._dtype
            and actions.shape == shape
            and actions.flags.carray
        ):
            return actions

        array = self._numbers(actions, shape, env_ids)
        if array.dtype.kind != "f":
            return array.astype(self._dtype, order="C")
        with np.errstate(all="ignore"):
            packed = array.astype(self._dtype, order="C")
        if self._bounds and not (packed == array).all():
            raise self.refusal(array, env_ids)
        return packed

    def checked(self, actions: Any, env_ids: EnvIds) -> NDArray[Any]:
        """The same, with every check made here."""
        shape = self._batch_shape if env_ids is None else (len(env_ids), *self._row_shape)
        if type(actions) is np.ndarray and actions.dtype == self._dtype and actions.shape == shape:
            if self._choices and self._choices.issuperset(actions.tolist()):
                return actions
            array = actions
        else:
            array = self._numbers(actions, shape, env_ids)
        if np.count_nonzero(self._is_wrong(array)):
            raise self.refusal(array, env_ids)
        return self.pack(array, env_ids)

    def checked_in_own_precision(self, actions: Any, env_ids: EnvIds) -> NDArray[Any]:
        """Gymnasium hands float64 actions as they are to an env whose space is float32."""
        checked = self.checked(actions, env_ids)
        if checked is actions or self._dtype != np.float32:
            return checked
        given = np.asarray(without_tensors(actions))
        return np.ascontiguousarray(given) if given.dtype == np.float64 else checked

    def refusal(self, actions: Any, env_ids: EnvIds = None) -> Exception:
        """The error for the first action that is out of range, fractional or NaN."""
        array = np.asarray(without_tensors(actions))
        row = int(self._is_wrong(array).reshape(len(array), -1).any(axis=1).argmax())
        return self._complaint(row, array[row], env_ids)

    def _is_wrong(self, array: NDArray[Any]) -> Any:
        if self._bounds is None:
            return array != array
        is_outside = (array < self._bounds[0]) | (array > self._bounds[1])
        return is_outside | (np.floor(array) != array) if array.dtype.kind == "f" else is_outside

    def _numbers(self, actions: Any, shape: tuple[int, ...], env_ids: EnvIds) -> NDArray[Any]:
        actions = without_tensors(actions)
        try:
            array = np.asarray(actions)
        except ValueError:
            for row, action in enumerate(actions[: shape[0]]):
                if np.shape(action) != self._row_shape:
                    raise self._complaint(row, action, env_ids) from None
            raise self._wrong_shape(shape, "rows of unequal length") from None

        if array.shape != shape:
            if array.size == 0 and shape[0] == 0:
                return np.empty(shape, self._dtype)
            found = f"shape {array.shape}" if array.ndim else repr(actions)
            raise self._wrong_shape(shape, found)
        if array.dtype.kind in "biuf":
            return array

        for index, value in np.ndenumerate(np.asarray(actions, object)):
            if not isinstance(value, numbers.Real):
                raise self._complaint(index[0], repr(value), env_ids, InvalidActionType)
            if isinstance(value, int) and abs(value) > sys.float_info.max:
                raise self._complaint(index[0], "beyond 1e308", env_ids)
        return array.astype(np.float64)

    def _wrong_shape(self, shape: tuple[int, ...], found: str) -> ValueError:
        return InvalidAction(
            f"{self._env_name} takes actions of shape {shape}, one for each env that is stepped, "
            f"but got {found}. No env was stepped."
        )

    def _complaint(
        self, row: int, action: Any, env_ids: EnvIds, kind: type[Exception] = InvalidAction
    ) -> Exception:
        if self._bounds is None:
            allowed = f"numbers in an array of shape {self._row_shape}"
        elif not self._row_shape and self._bounds == (0, 1):
            allowed = "0 or 1"
        else:
            allowed = f"integers from {self._bounds[0]} to {self._bounds[1]}"
        env = row if env_ids is None else int(env_ids[row])
        problem = f" got action {action}, but {self._env_name} takes {allowed}. No env was stepped."
        return about_env(kind, env, problem)


class NestedActionFormat:
    """For Dict and Tuple spaces too. Leaves that hold no arrays pass unchecked."""

    def __init__(self, env_name: str | None, space: gymnasium.Space[Any], num_envs: int) -> None:
        """Without a name, errors name the leaf."""
        self.tree = SpaceTree(space)
        self._formats = [
            ActionFormat(env_name or f"the action{path or ' space'}", leaf, num_envs)
            if holds_arrays(leaf)
            else None
            for path, leaf in zip(self.tree.paths, self.tree.leaves, strict=True)
        ]

    def checked_leaves(self, actions: Any, env_ids: EnvIds, casts: bool = True) -> list[Any]:
        check = ActionFormat.checked if casts else ActionFormat.checked_in_own_precision
        pairs = zip(self._formats, self.tree.flatten(actions, "actions"), strict=True)
        return [each if form is None else check(form, each, env_ids) for form, each in pairs]

    def checked(self, actions: Any, env_ids: EnvIds) -> Any:
        return self.tree.nest(self.checked_leaves(actions, env_ids))


def _whole_bounds(space: gymnasium.Space[Any]) -> tuple[Any, Any] | None:
    """The lowest and highest actions, if they are whole numbers."""
    dtype: Any = np.dtype(space.dtype)
    if not isinstance(space, gymnasium.spaces.Box) or dtype.kind == "b":
        return (0, 1) if dtype.kind == "b" else bounds_of(space)
    # What lies outside a Box is for the env to judge, as with floats.
    return None if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
