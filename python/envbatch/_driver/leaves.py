"""A batch as a list of arrays. Text and the like, which come as tuples, are object arrays."""

from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from envbatch._support.inputs import as_array
from envbatch._vector.space_tree import SpaceTree, holds_arrays

Leaves = list[NDArray[Any]]


class LeafFormat:
    def __init__(self, space: Space[Any], name: str) -> None:
        self._tree, self._name = SpaceTree(space), name
        self._dtypes = [leaf.dtype if holds_arrays(leaf) else None for leaf in self._tree.leaves]
        self._is_one_array = self._tree.is_leaf and self._dtypes[0] is not None

    @property
    def space(self) -> Space[Any]:
        return self._tree._space

    def of(self, batch: Any) -> Leaves:
        if self._is_one_array and type(batch) is np.ndarray:
            return [batch]
        return [
            np.fromiter(leaf, object, len(leaf)) if dtype is None else as_array(leaf)
            for leaf, dtype in zip(self._tree.flatten(batch, self._name), self._dtypes, strict=True)
        ]

    def copy(self, batch: Any) -> Leaves:
        return [leaf.copy() for leaf in self.of(batch)]

    def cast(self, leaves: Leaves) -> Leaves:
        """For actions that the envs have accepted."""
        if self._is_one_array and leaves[0].dtype is self._dtypes[0]:
            return leaves
        return [np.asarray(leaf, dtype) for leaf, dtype in zip(leaves, self._dtypes, strict=True)]

    def replaced(self, leaves: Leaves, rows: Any, batch: Any, batch_rows: Any) -> Leaves:
        copies = [leaf.copy() for leaf in leaves]
        for copy, leaf in zip(copies, self.of(batch), strict=True):
            copy[rows] = leaf[batch_rows]
        return copies

    def nest(self, leaves: Leaves) -> Any:
        if self._is_one_array:
            return leaves[0]
        return self._tree.nest(
            tuple(leaf) if dtype is None else leaf
            for leaf, dtype in zip(leaves, self._dtypes, strict=True)
        )
