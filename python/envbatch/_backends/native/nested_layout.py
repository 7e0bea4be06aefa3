"""Results with dictionaries or text in them, which the engine has as flat columns of bytes."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from envbatch import _core
from envbatch._backends.native.layout import FIRST_OBSERVATION, Columns, FixedInfo, ResultLayout
from envbatch._vector import infos
from envbatch._vector.results import Info, StepResult
from envbatch._vector.space_tree import SpaceTree


def layout_for(
    pool: _core.Pool, space: Space[Any], num_envs: int, nests_infos: bool = True
) -> ResultLayout:
    """With `nests_infos`, a slash in an info's name divides the keys of nested dictionaries."""
    keys = [name for name, *_ in pool.infos]
    has_text = any(dtype.kind == "S" for _, dtype, _ in (*pool.observations, *pool.infos))
    if has_text or isinstance(space, spaces.Dict) or (nests_infos and "/" in "".join(keys)):
        paths = [key.split("/") if nests_infos else [key] for key in keys]
        return _NestedLayout(space, [name for name, *_ in pool.observations], paths, num_envs)
    return ResultLayout(len(pool.observations), keys, num_envs)


class _NestedLayout(ResultLayout):
    def __init__(
        self, space: Space[Any], names: list[str], info_paths: list[list[str]], num_envs: int
    ) -> None:
        super().__init__(len(names), ["/".join(path) for path in info_paths], num_envs)
        self._tree, self._info_paths = SpaceTree(space), info_paths
        leaves = list(_names_in(space)) if isinstance(space, spaces.Dict) else names
        self._leaf_columns = [FIRST_OBSERVATION + names.index(name) for name in leaves]

    def in_engine_order(self, arrays: list[NDArray[Any]]) -> list[NDArray[Any]]:
        by_column = dict(zip(self._leaf_columns, arrays[FIRST_OBSERVATION:], strict=True))
        return arrays[:FIRST_OBSERVATION] + [by_column[column] for column in sorted(by_column)]

    def of_step(self, columns: Columns) -> StepResult:
        observations, info = self.of_reset(columns, None)
        if len(columns) > self._first_final:
            info.update(self._finals(columns, columns[1] | columns[2]))
        return observations, columns[0], columns[1], columns[2], info

    def of_reset(self, columns: Columns, mask: NDArray[np.bool_] | None) -> tuple[Any, Info]:
        leaves = (columns[index] for index in self._leaf_columns)
        observations = self._tree.nest(
            tuple(_texts(leaf)) if leaf.dtype.kind == "S" else leaf for leaf in leaves
        )
        chosen = self._everyone[: len(columns[0])] if mask is None else mask
        return observations, self._masked_info(columns, chosen)

    def fixed(self, columns: tuple[Any, ...], arrays: Any) -> tuple[Any, FixedInfo]:
        info = {
            tuple(path): (columns[index], True)
            for path, (*_, index) in zip(self._info_paths, self._infos, strict=True)
            if columns[index] is not None
        }
        return self._tree.nest(columns[index] for index in self._leaf_columns), info

    def _masked_info(self, columns: Columns, mask: NDArray[np.bool_]) -> Info:
        info: Info = {}
        for path, (*_, index) in zip(self._info_paths, self._infos, strict=True):
            values = columns[index][mask]
            if values.dtype.kind == "S":
                column = np.full(len(mask), None, object)
                column[mask] = list(_texts(values))
            else:
                column = np.zeros_like(columns[index])
                column[mask] = values
            level = info
            for depth, key in enumerate(path, 1):
                inner = level.setdefault(key, column if depth == len(path) else {})
                level[infos.mask_key(key)] = mask.copy()
                level = inner
        return info

    def _singles(self, finals: Columns, rows: NDArray[np.intp]) -> Iterator[Any]:
        parts = (finals[index].take(rows, axis=0) for index in self._leaf_columns)
        values: list[Any] = [
            _texts(part) if part.dtype.kind == "S" else part.tolist() if part.ndim == 1 else part
            for part in parts
        ]
        return map(self._tree.nest, zip(*values, strict=True))


def _names_in(space: Space[Any], path: Sequence[str] = ()) -> Iterator[str]:
    if isinstance(space, spaces.Dict):
        for key, part in space.items():
            yield from _names_in(part, [*path, key])
    else:
        yield "/".join(path)


def _texts(column: NDArray[np.bytes_]) -> Iterator[str]:
    return map(_decoded, column.tolist())


# Most envs have few different texts, such as missions.
@functools.lru_cache(maxsize=4096)
def _decoded(text: bytes) -> str:
    return text.decode(errors="replace")
