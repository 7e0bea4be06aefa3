"""A step's results as a flat list of arrays whose shapes and types never change."""

import abc
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native.layout import FixedInfo
from envbatch._vector.autoresets import autoreset_mode_of
from envbatch._vector.contract import Envs
from envbatch._vector.infos import Info, mask_key
from envbatch._vector.space_tree import SpaceTree, holds_arrays

# Views of XLA's buffers, each with one axis.
Arrays = Sequence[NDArray[Any]]
# The type of an array, and the shape of one env's row.
Column = tuple[Any, tuple[int, ...]]


class Observations:
    """A leaf that is no array, such as text, is None."""

    def __init__(self, envs: Envs) -> None:
        self._tree = SpaceTree(envs.single_observation_space)
        self._is_array = [holds_arrays(leaf) for leaf in self._tree.leaves]
        self.columns: list[Column] = [
            (leaf.dtype, leaf.shape or ()) for leaf in self._tree.leaves if holds_arrays(leaf)
        ]

    def write(self, batch: Any, buffers: Arrays, rows: Any = slice(None)) -> None:
        pairs = zip(self._tree.flatten(batch, "The observations"), self._is_array, strict=True)
        leaves = (leaf for leaf, is_array in pairs if is_array)
        for leaf, (_, shape), buffer in zip(leaves, self.columns, buffers, strict=False):
            if np.shape(leaf)[1:] != shape:
                raise ValueError(
                    f"The envs gave observations of shape {np.shape(leaf)[1:]}, and their space "
                    f"has {shape}."
                )
            if buffer.size:
                write(leaf, buffer.reshape(-1, *shape), rows)

    def nest(self, arrays: Sequence[Any]) -> Any:
        each = iter(arrays)
        return self._tree.nest(next(each) if is_array else None for is_array in self._is_array)


class Outputs(abc.ABC):
    """The results are rewards, terminated, truncated, the outputs, and any final outputs."""

    # Those of the outputs.
    columns: list[Column]

    def __init__(self, envs: Envs) -> None:
        self._size = envs.num_envs
        self._has_finals = autoreset_mode_of(envs) is AutoresetMode.SAME_STEP

    @abc.abstractmethod
    def native_steps(self) -> _core.NativeSteps | None: ...

    @abc.abstractmethod
    def step(self, actions: Any, results: Arrays) -> None:
        """In Python."""

    @abc.abstractmethod
    def _read(self, outcomes: Sequence[Any], outputs: Sequence[Any]) -> tuple[Any, FixedInfo]:
        """The observations and infos that are in these JAX arrays."""

    def results(self) -> list[jax.ShapeDtypeStruct]:
        outcomes: list[Column] = [(np.float64, ()), (bool, ()), (bool, ())]
        return in_jax(outcomes + self.columns * (1 + self._has_finals), self._size)

    def arranged(self, results: Sequence[Any]) -> tuple[Any, Any, Any, Any, Info]:
        outcomes, end = results[:3], 3 + len(self.columns)
        observations, entries = self._read(outcomes, results[3:end])
        info = _nested(entries, jnp.ones(self._size, bool))
        if self._has_finals:
            ended = outcomes[1] | outcomes[2]
            finals, entries = self._read(outcomes, results[end:])
            finals = jax.tree.map(functools.partial(_where, ended), finals, observations)
            info |= {"final_obs": finals, "_final_obs": ended}
            info |= {"final_info": _nested(entries, ended), "_final_info": ended}
        return observations, outcomes[0], outcomes[1], outcomes[2], info


def in_jax(columns: Sequence[Column], size: int) -> list[jax.ShapeDtypeStruct]:
    """Whether JAX has 64 bits may change between two traces."""
    return [
        jax.ShapeDtypeStruct((size, *shape), jax.dtypes.canonicalize_dtype(dtype))
        for dtype, shape in columns
    ]


def write(values: Any, buffer: NDArray[Any], rows: Any = slice(None)) -> None:
    values = np.asarray(values)
    with np.errstate(over="ignore"):
        buffer[rows] = values
    is_narrowed = values.dtype.kind in "iu" and values.itemsize > buffer.itemsize
    if is_narrowed and buffer.dtype.kind in "iu" and (buffer[rows] != values).any():
        bits, way_out = 8 * buffer.itemsize, " Turn on jax_enable_x64." * (buffer.itemsize == 4)
        raise OverflowError(f"The envs gave an integer that does not fit in {bits} bits.{way_out}")


def _where(rows: Any, chosen: Any, others: Any) -> Any:
    return jnp.where(rows.reshape(-1, *[1] * (chosen.ndim - 1)), chosen, others)


def _nested(entries: FixedInfo, within: Any) -> Info:
    """In Gymnasium's layout: a mask beside every key, and zeros in the rows outside it."""
    info: Info = {}
    for path, (values, mask) in entries.items():
        level, rows = info, within & mask
        # JAX sorts a dictionary's keys, which therefore need one type.
        for key in map(str, path[:-1]):
            level[mask_key(key)] = level.get(mask_key(key), False) | rows
            level = level.setdefault(key, {})
        level[str(path[-1])] = _where(rows, values, jnp.zeros_like(values))
        level[mask_key(path[-1])] = rows
    return info
