"""Which arrays a store has, and how frame stacks are taken apart."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from envbatch import _core
from envbatch._recipe import Recipe, recipe_of
from envbatch._recipe.reading import wrapper_of
from envbatch._support import hardware
from envbatch._support.inputs import as_array, one_of, whole_number
from envbatch._support.space_json import describe_space, space_from
from envbatch._vector.contract import Envs
from envbatch._vector.space_tree import SpaceTree
from envbatch._vector.traits import traits_of
from envbatch.wrappers import FrameStackObservation

# As in csrc/replay/chains.hpp.
STEP, LAST, TERMINAL, OPENS = 1, 2, 4, 16
_PADDING_MARKS = {"reset": 32, "zero": 64}
_MOST_FRAMES = 1024
# For gathering large observations, which memory bounds.
_MOST_THREADS = 4

# The dtype and the shape of one row, by name.
Formats = dict[str, tuple[np.dtype[Any], tuple[int, ...]]]
Columns = dict[str, NDArray[Any]]
INDEX_FORMATS: Formats = {
    "links": (np.dtype(np.uint32), ()),
    "marks": (np.dtype(np.uint8), ()),
    "rewards": (np.dtype(np.float64), ()),
}


@dataclass(frozen=True, eq=False)
class Layout:
    """The spaces are those of one env, as it gives them."""

    observation_space: Space[Any]
    action_space: Space[Any]
    num_envs: int = 1
    env_id: str | None = None
    frame_stack: int = 1
    # None if the env gives single frames.
    stack_axis: int | None = None
    padding: str = "reset"
    recipe: Recipe | None = None

    def __post_init__(self) -> None:
        describe_space(spaces.Tuple([self.observation_space, self.action_space]))
        whole_number("num_envs", self.num_envs, 1)
        whole_number("frame_stack", self.frame_stack, 1, _MOST_FRAMES)
        if self.stack_axis not in (0, -1, None) or self.padding not in _PADDING_MARKS:
            raise ValueError(f"stack_axis must be 'auto', 0, -1 or None, not {self.stack_axis!r}.")
        for shape in _shapes(self.observation_space) if self.stack_axis is not None else ():
            if not shape or shape[self.stack_axis or 0] % self.frame_stack:
                raise ValueError(
                    f"An observation of shape {shape} is no stack of {self.frame_stack} frames on "
                    f"axis {self.stack_axis}. With stack_axis=None, the replay does the stacking."
                )

    @classmethod
    def of(cls, envs: Envs, frame_stack: int | None, stack_axis: Any, padding: str) -> "Layout":
        depth = whole_number("frame_stack", 1 if frame_stack is None else frame_stack, 1)
        if depth == 1:
            stack_axis = None
        elif str(stack_axis).lower() == "auto":
            stack_axis = _find_stack_axis(envs, depth)
        return cls(
            envs.single_observation_space,
            envs.single_action_space,
            int(envs.num_envs),
            getattr(getattr(envs, "spec", None), "id", None),
            depth,
            stack_axis,
            one_of("padding", padding, {name: name for name in _PADDING_MARKS}),
            recipe_of(envs),
        )

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> "Layout":
        made = {
            name: space_from(description[name]) for name in ("observation_space", "action_space")
        }
        settings: dict[str, Any] = {**description, **made}
        if settings.get("recipe") is not None:
            settings["recipe"] = Recipe.from_json(settings["recipe"])
        return cls(**settings)

    def describe(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__dataclass_fields__}
        values["recipe"] = None if self.recipe is None else self.recipe.to_json()
        return {
            name: describe_space(value) if isinstance(value, Space) else value
            for name, value in values.items()
        }

    @functools.cached_property
    def observations(self) -> SpaceTree:
        return SpaceTree(self.observation_space)

    @functools.cached_property
    def actions(self) -> SpaceTree:
        return SpaceTree(self.action_space)

    @functools.cached_property
    def sampled_space(self) -> Space[Any]:
        stacks_here = self.stack_axis is None and self.frame_stack > 1
        space = self.observation_space
        return batch_space(space, self.frame_stack) if stacks_here else space

    @property
    def sampled_recipe(self) -> Recipe | None:
        """Of envs that give observations as they are sampled."""
        if self.recipe is None or self.stack_axis is not None or self.frame_stack == 1:
            return self.recipe
        stack = wrapper_of(FrameStackObservation, self.frame_stack, padding_type=self.padding)
        return self.recipe.with_vector_wrappers([*self.recipe.vector_wrappers, stack])

    @functools.cached_property
    def formats(self) -> Formats:
        """Of everything but the extras, in the order of the native store's fields."""
        formats: Formats = {}
        for number, leaf in enumerate(self.observations.leaves):
            shape = list(leaf.shape or ())
            if self.stack_axis is not None:
                shape[self.stack_axis] //= self.frame_stack
            formats[f"observation{number}"] = np.dtype(leaf.dtype), tuple(shape)
        for number, leaf in enumerate(self.actions.leaves):
            formats[f"action{number}"] = np.dtype(leaf.dtype), leaf.shape or ()
        return formats | INDEX_FORMATS

    @property
    def least_capacity(self) -> int:
        return (self.frame_stack + 1) * self.num_envs

    def open_store(self, index: Columns, tails: NDArray[np.int64]) -> _core.Store:
        padding = _PADDING_MARKS[self.padding] if self.stack_axis is None else 0
        threads = min(hardware.usable_cpus(), _MOST_THREADS)
        arrays = index["links"], index["marks"], index["rewards"]
        return _core.Store(*arrays, tails, self.frame_stack, padding, threads)

    def add_field(
        self, store: _core.Store, name: str, arrays: list[NDArray[Any]], chunk_rows: int = 0
    ) -> None:
        is_observation = name.startswith("observation")
        is_interleaved = is_observation and self.stack_axis == -1
        piece_bytes = arrays[0].shape[-1] * arrays[0].itemsize if is_interleaved else 0
        store.add_field(arrays, chunk_rows, is_observation, piece_bytes)


def row_bytes(formats: Formats) -> int:
    return sum(dtype.itemsize * math.prod(shape) for dtype, shape in formats.values())


def write_rows(ring: NDArray[Any], first: int, rows: NDArray[Any]) -> None:
    start = first % len(ring)
    before_wrap = min(len(rows), len(ring) - start)
    ring[start : start + before_wrap] = rows[:before_wrap]
    ring[: len(rows) - before_wrap] = rows[before_wrap:]


def extra_formats(extras: Mapping[str, Any]) -> Formats:
    formats: Formats = {}
    for name, values in extras.items():
        array = as_array(values)
        if not isinstance(name, str) or array.dtype.kind not in "biuf" or not array.ndim:
            raise TypeError(f"Extras are arrays of numbers, named by text, and {name!r} is not.")
        formats[name] = array.dtype.newbyteorder("="), array.shape[1:]
    return formats


def checked(name: str, values: Any, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """A packed array of that dtype and shape."""
    array = values if type(values) is np.ndarray else as_array(values)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}.")
    if array.dtype == dtype:
        return array if array.flags.carray else array.copy()
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}.")
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype, order="C")
    if dtype.kind != "f" and (converted != array).any():
        raise ValueError(
            f"{name} is stored as {dtype}, which cannot hold {array[converted != array][0]}."
        )
    return converted


def checked_leaves(name: str, tree: SpaceTree, batch: Any, count: int) -> list[NDArray[Any]]:
    return [
        checked(name + path, values, leaf.dtype, (count, *leaf.shape))  # type: ignore[arg-type, misc]
        for path, leaf, values in zip(
            tree.paths, tree.leaves, tree.flatten(batch, name), strict=True
        )
    ]


def stated_stack(envs: Any) -> tuple[int, int] | None:
    """The size and the axis of the envs' frame stack, if they tell of one."""
    while not (size := vars(envs).get("stack_size")) and hasattr(envs, "env"):
        envs = envs.env
    return (size, 0) if size else traits_of(envs).frame_stack


def _find_stack_axis(envs: Envs, depth: int) -> int | None:
    if stated := stated_stack(envs):
        if stated[0] != depth:
            raise ValueError(f"frame_stack is {depth}, but the envs stack {stated[0]} frames.")
        return stated[1]
    shapes = _shapes(envs.single_observation_space)
    if all(len(shape) > 1 and shape[0] == depth for shape in shapes):
        return 0
    # Three channels are colours.
    if depth != 3 and all(len(shape) == 3 and shape[-1] == depth for shape in shapes):
        return -1
    return None


def _shapes(space: Space[Any]) -> list[tuple[int, ...]]:
    return [leaf.shape or () for leaf in SpaceTree(space).leaves]
