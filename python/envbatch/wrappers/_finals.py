"""The last observations of episodes, which same-step mode puts in the info."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from envbatch._vector.results import Info, StepResult
from envbatch._vector.space_tree import holds_arrays


def stacked(space: Space[Any], singles: Any) -> Any:
    if holds_arrays(space):
        return np.array(list(singles), space.dtype)
    empty: Any = create_empty_array(space, len(singles), np.zeros)
    return concatenate(space, list(singles), empty)


def split(space: Space[Any], batch: Any, count: int) -> list[Any]:
    return list(batch if holds_arrays(space) else iterate(batch_space(space, count), batch))


def read_finals(space: Space[Any], result: StepResult) -> tuple[NDArray[np.intp], Any]:
    """Of a same-step result: the rows that have one, and those as a batch, or None if none has."""
    finals = result[4].get("final_obs")
    if finals is None:
        return np.empty(0, np.intp), None
    # In any other row, the key is the env's own.
    (rows,) = ((result[2] | result[3]) & result[4].get("_final_obs", True)).nonzero()
    if len(rows) == 0:
        return rows, None
    # ale-py's vector env has a row for every env in one array.
    return rows, stacked(space, finals[rows]) if finals.dtype == object else finals[rows]


def write_finals(
    space: Space[Any], info: Info, rows: NDArray[np.intp], batch: Any, size: int
) -> Info:
    if "_final_obs" in info:
        finals, mask = info["final_obs"].copy(), info["_final_obs"].copy()
    else:
        finals, mask = np.full(size, None, object), np.zeros(size, bool)
    finals[rows], mask[rows] = np.fromiter(split(space, batch, len(rows)), object, len(rows)), True
    return {**info, "final_obs": finals, "_final_obs": mask}


def with_masked_finals(space: Space[Any], result: StepResult, info: Info) -> Info:
    """In ale-py's layout they have no masks, and so could not be mixed with other steps' rows."""
    masks = {}
    if "final_info" in info and "_final_info" not in info:
        masks["_final_info"] = result[2] | result[3]
    if "final_obs" in info and "_final_obs" not in info:
        rows, finals = read_finals(space, (*result[:4], info))
        info = write_finals(space, info, rows, () if finals is None else finals, len(result[1]))
    return info | masks


def transform_finals(
    inner: Space[Any], outer: Space[Any], result: StepResult, transform: Callable[[Any], Any]
) -> Info:
    rows, batch = read_finals(inner, result)
    if batch is None:
        return result[4]
    return write_finals(outer, result[4], rows, transform(batch), len(result[1]))
