"""A space as a flat list of leaves, with the Dict and Tuple spaces around them taken off."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

_ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def holds_arrays(leaf: Space[Any]) -> bool:
    return isinstance(leaf, _ARRAY_SPACES)


def bounds_of(leaf: Space[Any]) -> tuple[Any, Any]:
    """The lowest and highest values of a leaf that holds arrays."""
    if isinstance(leaf, spaces.Box):
        return leaf.low, leaf.high
    if isinstance(leaf, spaces.Discrete):
        return int(leaf.start), int(leaf.start) + int(leaf.n) - 1
    if isinstance(leaf, spaces.MultiDiscrete):
        return leaf.start, leaf.start + (leaf.nvec - 1)
    return 0, 1


class SpaceTree:
    """Works on one env's values and on batches alike, as both nest in the same way."""

    def __init__(self, space: Space[Any]) -> None:
        self._space = space
        named = list(_leaves(space, ""))
        # Such as "['arm'][0]", or "" if the space is its own only leaf.
        self.paths = [path for path, _ in named]
        self.leaves = [leaf for _, leaf in named]
        self.is_leaf = self.paths == [""]

    def flatten(self, value: Any, name: str) -> list[Any]:
        return [value] if self.is_leaf else list(_parts(self._space, value, name))

    def nest(self, values: Iterable[Any]) -> Any:
        return _nested(self._space, iter(values))

    def take(self, batch: Any, rows: NDArray[Any]) -> Any:
        """A copy of some rows. Each leaf is an array, or a tuple with a value for each env."""
        return self.nest(
            leaf[rows] if isinstance(leaf, np.ndarray) else tuple(leaf[row] for row in rows)
            for leaf in self.flatten(batch, "A batch")
        )

    def join(self, batches: Sequence[Any], into: Sequence[NDArray[Any]] | None = None) -> Any:
        parts = zip(*(self.flatten(batch, "A batch") for batch in batches), strict=True)
        return self.nest(
            np.concatenate(leaves, out=out)
            if isinstance(leaves[0], np.ndarray)
            else tuple(itertools.chain(*leaves))
            for leaves, out in zip(parts, into or itertools.repeat(None), strict=False)
        )

    def nest_spaces(self, leaves: Iterable[Space[Any]]) -> Space[Any]:
        return _nested_spaces(self._space, iter(leaves))


def _nested_spaces(space: Space[Any], leaves: Iterator[Space[Any]]) -> Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _nested_spaces(child, leaves)) for key, child in space.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple([_nested_spaces(child, leaves) for child in space])
    return next(leaves)


def _leaves(space: Space[Any], path: str) -> Iterator[tuple[str, Space[Any]]]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield path, space
        return
    for key, child in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        yield from _leaves(child, f"{path}[{key!r}]")


def _parts(space: Space[Any], value: Any, name: str) -> Iterator[Any]:
    if isinstance(space, spaces.Dict):
        if not isinstance(value, Mapping) or any(key not in value for key in space):
            found = (
                f"the keys {list(value)}" if isinstance(value, Mapping) else type(value).__name__
            )
            raise ValueError(f"{name} must be a dictionary with {list(space)}, not {found}.")
        for key, child in space.items():
            yield from _parts(child, value[key], f"{name}[{key!r}]")
    elif isinstance(space, spaces.Tuple):
        is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
        if not is_sequence or len(value) != len(space):
            raise ValueError(f"{name} must be a tuple of {len(space)} parts.")
        for index, child in enumerate(space):
            yield from _parts(child, value[index], f"{name}[{index}]")
    else:
        yield value


def _nested(space: Space[Any], values: Iterator[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _nested(child, values) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple([_nested(child, values) for child in space])
    return next(values)
