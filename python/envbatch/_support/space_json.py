"""Spaces of arrays as JSON values, for the files that describe a replay or an agent."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

# Ten 4K pictures. A few damaged digits could otherwise ask for all the machine's memory.
_MOST_VALUES = 2**28


def describe_space(space: Space[Any]) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", "parts": [[key, describe_space(of)] for key, of in space.items()]}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "parts": [describe_space(part) for part in space]}
    common = {"shape": [int(size) for size in space.shape or ()], "dtype": str(space.dtype)}
    if isinstance(space, spaces.Box):
        return {"type": "Box", **common, "low": _short(space.low), "high": _short(space.high)}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", **common, "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        bounds = {"n": space.nvec.tolist(), "start": space.start.tolist()}
        return {"type": "MultiDiscrete", **common, **bounds}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", **common, "n": np.array(space.n).tolist()}
    raise TypeError(f"Only spaces of arrays can be stored, and {space} has none.")


def space_from(description: dict[str, Any]) -> Space[Any]:
    kind = description["type"]
    if kind == "Dict":
        return spaces.Dict([(key, space_from(part)) for key, part in description["parts"]])
    if kind == "Tuple":
        return spaces.Tuple([space_from(part) for part in description["parts"]])
    dtype = np.dtype(description["dtype"]).type
    if kind == "Box":
        shape = _checked_shape(description["shape"])
        low, high = (np.full(shape, description[key], dtype) for key in ("low", "high"))
        return spaces.Box(low, high, dtype=dtype)
    if kind == "Discrete":
        return spaces.Discrete(description["n"], start=description["start"], dtype=dtype)
    if kind == "MultiDiscrete":
        return spaces.MultiDiscrete(description["n"], dtype, start=description["start"])
    if kind == "MultiBinary":
        return spaces.MultiBinary(_checked_shape(description["n"]))
    raise ValueError(f"There is no space of the type {kind!r}.")


def _checked_shape(shape: Any) -> Any:
    if np.prod(shape, dtype=float) > _MOST_VALUES:
        raise ValueError(f"A space has at most {_MOST_VALUES:,} values, not the shape {shape}.")
    return shape


def _short(bounds: NDArray[Any]) -> Any:
    return (
        bounds.flat[0].item()
        if bounds.size and (bounds == bounds.flat[0]).all()
        else bounds.tolist()
    )
