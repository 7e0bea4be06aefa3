"""Actions as people have them, checked and turned into one packed array."""

import numbers
import sys
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from envbatch._backends.selection import EnvIds
from envbatch._inputs import without_tensors


class ActionFormat:
    """`env_ids` says which env each row is for; None is all of them, in order."""

    def __init__(self, env_name: str, space: gymnasium.Space[Any], num_envs: int) -> None:
        self._env_name = env_name
        self._choices = int(space.n) if isinstance(space, gymnasium.spaces.Discrete) else None
        self._dtype = np.dtype(space.dtype)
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
        if self._choices and not (packed == array).all():
            raise self.refusal(array, env_ids)
        return packed

    def refusal(self, actions: Any, env_ids: EnvIds = None) -> ValueError:
        """The error for the first action that is out of range, fractional or NaN."""
        array = np.asarray(without_tensors(actions))
        if self._choices:
            is_wrong = ~np.isin(array, range(self._choices))
        else:
            is_wrong = (array != array).reshape(len(array), -1).any(axis=1)
        row = int(is_wrong.argmax())
        return ValueError(self._complaint(row, array[row], env_ids))

    def _numbers(self, actions: Any, shape: tuple[int, ...], env_ids: EnvIds) -> NDArray[Any]:
        actions = without_tensors(actions)
        try:
            array = np.asarray(actions)
        except ValueError:
            for row, action in enumerate(actions[: shape[0]]):
                if np.shape(action) != self._row_shape:
                    raise ValueError(self._complaint(row, action, env_ids)) from None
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
                raise TypeError(self._complaint(index[0], repr(value), env_ids))
            if isinstance(value, int) and abs(value) > sys.float_info.max:
                raise ValueError(self._complaint(index[0], "beyond 1e308", env_ids))
        return array.astype(np.float64)

    def _wrong_shape(self, shape: tuple[int, ...], found: str) -> ValueError:
        return ValueError(
            f"{self._env_name} takes actions of shape {shape}, one for each env that is stepped, "
            f"but got {found}. No env was stepped."
        )

    def _complaint(self, row: int, action: Any, env_ids: EnvIds) -> str:
        if self._choices is None:
            allowed = f"numbers in an array of shape {self._row_shape}"
        elif self._choices == 2:
            allowed = "0 or 1"
        else:
            allowed = f"integers from 0 to {self._choices - 1}"
        return (
            f"env {row if env_ids is None else env_ids[row]} got action {action}, but "
            f"{self._env_name} takes {allowed}. No env was stepped."
        )
