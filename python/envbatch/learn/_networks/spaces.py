"""Between an env's spaces and the networks: values as users have them, and scaled tensors."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from envbatch._support.inputs import as_array
from envbatch._vector.space_tree import SpaceTree, bounds_of, holds_arrays
from envbatch.learn._networks.parts import Part, make_part, name_of
from envbatch.learn._networks.scalers import Pixel, Scaler
from envbatch.learn._ranks import Ranks

# The convolutions leave nothing of a smaller image.
_LEAST_IMAGE_SIDE = 36

# Any images, as [batch, channels, rows, columns], and then one vector of everything else.
Features = list[Tensor]


class _Numbers(nn.Module):
    """A Box or a MultiBinary. It is an image if it has two long neighbouring axes."""

    def __init__(self, leaf: Space[Any], scaler: Part) -> None:
        super().__init__()
        self.leaf_shape = leaf.shape or ()
        areas = {
            axis: math.prod(sides)
            for axis, sides in enumerate(itertools.pairwise(self.leaf_shape))
            if min(sides) >= _LEAST_IMAGE_SIDE
        }
        self.row_axis = max(areas, key=areas.__getitem__, default=None)
        self.shape: tuple[int, ...] = (math.prod(self.leaf_shape),)
        if self.row_axis is not None:
            sides = self.leaf_shape[self.row_axis : self.row_axis + 2]
            self.shape = (self.shape[0] // math.prod(sides), *sides)
        self.is_bytes = self.row_axis is not None and leaf.dtype == np.uint8
        if name_of(scaler) == "auto":
            scaler = "pixel" if self.is_bytes else "none"
        self.scaler: Scaler = make_part("observation_scaler", scaler, self.shape)

    def checked(self, array: NDArray[Any]) -> NDArray[Any]:
        if not self.is_bytes:
            if not np.isfinite(floats := array.astype(np.float32)).all():
                raise ValueError("An observation is NaN or infinite.")
            return floats
        if array.dtype != np.uint8 and not _are_whole(array, 0, 255):
            raise ValueError(
                "Pixels must be whole numbers from 0 to 255; the agent scales them itself."
            )
        return array.astype(np.uint8)

    def unscaled(self, batch: Tensor) -> Tensor:
        if self.row_axis is None:
            return batch.reshape(-1, *self.shape).float()
        images = batch.movedim((self.row_axis + 1, self.row_axis + 2), (-2, -1))
        # Rearranged while they are still bytes. Convolutions are fastest with channels last.
        return images.reshape(-1, *self.shape).contiguous(memory_format=torch.channels_last).float()

    def forward(self, batch: Tensor) -> Tensor:
        return self.scaler.forward(self.unscaled(batch))

    def reverse(self, coded: Tensor) -> Tensor:
        values = self.scaler.reverse(coded)
        if self.row_axis is None:
            return values.reshape(-1, *self.leaf_shape)
        before, after = self.leaf_shape[: self.row_axis], self.leaf_shape[self.row_axis + 2 :]
        images = values.reshape(-1, *before, *after, *self.shape[1:])
        return images.movedim((-2, -1), (self.row_axis + 1, self.row_axis + 2))


class _Choices(nn.Module):
    """A Discrete or a MultiDiscrete, which become one-hot."""

    def __init__(self, leaf: Space[Any]) -> None:
        super().__init__()
        self.leaf_shape = leaf.shape or ()
        self.low, self.high = bounds_of(leaf)
        sizes = np.ravel(self.high - self.low + 1).astype(int)
        self.shape = (int(sizes.sum()),)
        self.offsets: Tensor
        offsets = torch.tensor((sizes.cumsum() - sizes - np.ravel(self.low)).tolist())
        self.register_buffer("offsets", offsets, persistent=False)

    def checked(self, array: NDArray[Any]) -> NDArray[Any]:
        if not _are_whole(array, self.low, self.high):
            raise ValueError(f"Observations must be whole numbers from {self.low} to {self.high}.")
        return array.astype(np.int64)

    def forward(self, batch: Tensor) -> Tensor:
        places = batch.reshape(-1, len(self.offsets)).long() + self.offsets
        return torch.zeros(len(places), *self.shape, device=places.device).scatter_(1, places, 1.0)

    @property
    def counts(self) -> list[int]:
        return np.ravel(self.high - self.low + 1).tolist()  # type: ignore[no-any-return]

    def reverse(self, coded: Tensor) -> Tensor:
        options = torch.stack([each.argmax(1) for each in coded.split(self.counts, 1)], 1)
        return options.reshape(-1, *self.leaf_shape) + options.new_tensor(np.array(self.low))


class Observations(nn.Module):
    def __init__(self, space: Space[Any], scaler: Part) -> None:
        super().__init__()
        self.space, self.tree = space, SpaceTree(space)
        for leaf in self.tree.leaves:
            if not holds_arrays(leaf):
                raise ValueError(
                    f"The learner does not support observations in the space {leaf}. Take that "
                    "out with a wrapper, such as FilterObservation or MiniGrid's ImgObsWrapper."
                )
        self._parts = [
            _Choices(leaf)
            if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete)
            else _Numbers(leaf, scaler)
            for leaf in self.tree.leaves
        ]
        self.parts = nn.ModuleList(self._parts)
        images = [part.shape for part in self._parts if len(part.shape) > 1]
        vector = sum(part.shape[0] for part in self._parts if len(part.shape) == 1)
        self.shapes = [*images, (vector,)]

    def fits(self, space: Space[Any]) -> bool:
        def form(tree: SpaceTree) -> dict[str, Any]:
            return {
                path: leaf.shape if isinstance(leaf, spaces.Box) else leaf
                for path, leaf in zip(tree.paths, tree.leaves, strict=True)
            }

        return form(SpaceTree(space)) == form(self.tree)

    def checked(self, observations: Any) -> tuple[list[NDArray[Any]], tuple[int, ...]]:
        """One observation or any batch as new arrays with one batch axis, and the batch's shape."""
        is_tuple_of_numbers = isinstance(self.space, spaces.Tuple) and not any(
            part.shape != () for part in self.space
        )
        if is_tuple_of_numbers and not isinstance(observations, tuple):
            observations = np.moveaxis(np.atleast_1d(as_array(observations)), -1, 0)
        arrays, batch_shapes = [], set()
        for part, values in zip(
            self._parts, self.tree.flatten(observations, "An observation"), strict=True
        ):
            array, shape = as_array(values), part.leaf_shape
            if array.shape[max(array.ndim - len(shape), 0) :] != shape:
                raise ValueError(
                    f"The agent takes an observation of shape {shape} or a batch of them, not an "
                    f"array of shape {array.shape}."
                )
            batch_shapes.add(array.shape[: array.ndim - len(shape)])
            arrays.append(part.checked(array.reshape(-1, *shape)))
        if len(batch_shapes) > 1:
            raise ValueError(f"The observations' parts are batches of the shapes {batch_shapes}.")
        return arrays, batch_shapes.pop()

    def observe(self, leaves: Sequence[Tensor], ranks: Ranks | None = None) -> None:
        for part, batch in zip(self._parts, leaves, strict=True):
            if isinstance(part, _Numbers) and learns(part.scaler):
                part.scaler.observe(part.unscaled(ranks.concatenate(batch) if ranks else batch))

    def forward(self, leaves: Sequence[Tensor]) -> Features:
        coded = [part.forward(batch) for part, batch in zip(self._parts, leaves, strict=True)]
        images = [each for each in coded if each.ndim > 2]
        vectors = [each for each in coded if each.ndim == 2]
        if not vectors:
            return [*images, images[0].new_zeros(len(images[0]), 0)]
        return [*images, vectors[0] if len(vectors) == 1 else torch.cat(vectors, 1)]

    def reverse(self, features: Features) -> Any:
        """The batch of observations, within their space, that is nearest to these features."""
        widths = [part.shape[0] for part in self._parts if len(part.shape) == 1]
        images, vectors = iter(features[:-1]), iter(features[-1].split(widths, 1) if widths else ())
        arrays = []
        for part, leaf in zip(self._parts, self.tree.leaves, strict=True):
            values = part.reverse(next(images if len(part.shape) > 1 else vectors)).cpu().numpy()
            values = values if np.dtype(leaf.dtype).kind == "f" else values.round()
            arrays.append(values.clip(*bounds_of(leaf)).astype(leaf.dtype))
        return self.tree.nest(arrays)

    @property
    def images_are_pixels(self) -> list[bool]:
        """For each image, whether it is scaled to lie from 0 to 1."""
        images = [part for part in self._parts if len(part.shape) > 1]
        return [isinstance(part.scaler, Pixel) for part in images]

    @property
    def choices_in_vector(self) -> tuple[list[bool], list[int]]:
        """Which of the vector's numbers are one-hot, and how many of those each choice has."""
        is_choice, counts = [], []
        for part in self._parts:
            if len(part.shape) == 1:
                is_choice += [isinstance(part, _Choices)] * part.shape[0]
                counts += part.counts if isinstance(part, _Choices) else []
        return is_choice, counts


class Actions(nn.Module):
    """To the networks, a Discrete is an index and a Box is a scaled vector.

    A MultiDiscrete or a MultiBinary is a vector of indices, one for each of its choices.
    """

    has_several_choices = False

    def __init__(self, space: Space[Any], scaler: Part) -> None:
        super().__init__()
        self.space, self.is_discrete = space, isinstance(space, spaces.Discrete)
        if isinstance(space, spaces.Discrete):
            self.size, self.start = int(space.n), int(space.start)
            return
        if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
            self.has_several_choices, self.size = True, sum(self.counts)
            self.starts: Tensor
            starts = np.broadcast_to(bounds_of(space)[0], space.shape).ravel().tolist()
            self.register_buffer("starts", torch.tensor(starts), persistent=False)
            return
        if not (
            isinstance(space, spaces.Box)
            and space.is_bounded()
            and np.dtype(space.dtype).kind == "f"
        ):
            raise ValueError(
                "The learner takes Discrete or bounded Box actions, and PPO and Dreamer also "
                f"MultiDiscrete and MultiBinary ones, not {space}."
            )
        self.size = space.low.size
        with np.errstate(over="ignore", invalid="ignore"):
            widths = space.high.astype(np.float32) - space.low.astype(np.float32)
        if not np.isfinite(widths).all() and name_of(scaler) != "none":
            raise ValueError(
                f"The bounds of the actions in {space} are too far apart to scale in float32. "
                "Narrow them, or pass action_scaler='none'."
            )
        self.bounds: Tensor
        bounds = torch.tensor([space.low.ravel().tolist(), space.high.ravel().tolist()])
        self.register_buffer("bounds", bounds, persistent=False)
        self.scaler: Scaler = make_part("action_scaler", scaler, (self.size,))
        self.scaler.observe(self.bounds)

    @property
    def counts(self) -> list[int]:
        """How many options each choice has. Continuous actions have no choices."""
        if isinstance(self.space, spaces.MultiDiscrete):
            return self.space.nvec.ravel().tolist()
        if isinstance(self.space, spaces.MultiBinary):
            return [2] * math.prod(self.space.shape)
        return [self.size] * self.is_discrete

    @property
    def is_continuous(self) -> bool:
        return not (self.is_discrete or self.has_several_choices)

    def fits(self, space: Space[Any]) -> bool:
        if not isinstance(space, spaces.Box) or not isinstance(self.space, spaces.Box):
            return space == self.space
        same = space.shape == self.space.shape
        return same and np.allclose([space.low, space.high], [self.space.low, self.space.high])

    def checked(self, actions: Any, batch_shape: tuple[int, ...]) -> NDArray[Any]:
        array, shape = as_array(actions), self.space.shape or ()
        if array.shape != (*batch_shape, *shape):
            raise ValueError(
                f"The actions must have the shape {(*batch_shape, *shape)}, not {array.shape}."
            )
        if not self.is_continuous and not _are_whole(array, *bounds_of(self.space)):
            raise ValueError(f"An action is not in {self.space}.")
        return array.reshape(-1, *shape).copy()

    def observe(self, actions: Tensor) -> None:
        if self.is_continuous:
            self.scaler.observe(actions.reshape(-1, self.size).float())

    def encode(self, actions: Tensor) -> Tensor:
        if self.is_discrete:
            return actions.long() - self.start
        if self.has_several_choices:
            return actions.reshape(-1, len(self.starts)).long() - self.starts
        return self.scaler.forward(actions.reshape(-1, self.size).float())

    def decode(self, actions: Tensor) -> Tensor:
        if self.is_discrete:
            return actions + self.start if self.start else actions
        if self.has_several_choices:
            return (actions + self.starts).reshape(-1, *self.space.shape or ())
        within = self.scaler.reverse(actions).clamp(self.bounds[0], self.bounds[1])
        return within.reshape(-1, *self.space.shape or ())

    def from_unit(self, units: Tensor) -> Tensor:
        """The scaled actions that lie as far between the bounds as these do from -1 to 1."""
        low, high = self.scaler.forward(self.bounds)
        return torch.lerp(low, high, (units + 1) / 2)


def into_space(decoded: NDArray[Any], space: Any) -> NDArray[Any]:
    """Actions in the space's dtype. The networks' float32 can round to just beyond a bound."""
    actions = decoded.astype(space.dtype, copy=False)
    if isinstance(space, spaces.Box):
        return np.minimum(np.maximum(actions, space.low), space.high)  # type: ignore[no-any-return]
    return actions


def learns(scaler: Scaler) -> bool:
    return type(scaler).observe is not Scaler.observe


def _are_whole(array: NDArray[Any], low: Any, high: Any) -> bool:
    return bool(((array >= low) & (array <= high) & (array % 1 == 0)).all())
