"""What an agent needs to know of an env's spaces, in a form that can be saved as JSON."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from envbatch._inputs import as_array

# The convolutions leave nothing of a smaller image.
_LEAST_IMAGE_SIDE = 36


@dataclass(frozen=True)
class ObservationCoding:
    """A Box is an image or is flattened. A Discrete, or each of a Tuple of them, is one-hot."""

    # The shape of one observation: () for a Discrete and (parts,) for a Tuple.
    shape: list[int]
    # The size of each Discrete; empty for a Box.
    sizes: list[int]
    # The axis of an image's rows. Its columns come next, and all its other axes are channels.
    row_axis: int | None = None
    # Such an image stays in bytes, a quarter of the size, until it is on the device.
    is_bytes: bool = False

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> "ObservationCoding":
        if isinstance(space, spaces.Box):
            axis = _row_axis(space.shape)
            return cls(list(space.shape), [], axis, axis is not None and space.dtype == np.uint8)
        if isinstance(space, spaces.Tuple):
            return cls([len(space)], [_size_of(part, "observations") for part in space])
        return cls([], [_size_of(space, "observations")])

    @property
    def features(self) -> int:
        return sum(self.sizes) or math.prod(self.shape)

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Channels, rows and columns."""
        if self.row_axis is None:
            return None
        rows, columns = self.shape[self.row_axis : self.row_axis + 2]
        return self.features // (rows * columns), rows, columns

    def stacked(self, observations: Any) -> NDArray[Any]:
        """One array, whose last dimensions are those of one observation."""
        array = as_array(observations)
        if self.sizes and self.shape and isinstance(observations, tuple):
            array = np.moveaxis(array, 0, -1)  # a batch of tuples comes as a tuple of arrays
        if list(array.shape[array.ndim - len(self.shape) :]) != self.shape:
            raise ValueError(
                f"The agent takes an observation of shape {tuple(self.shape)} or a batch of them, "
                f"not an array of shape {array.shape}."
            )
        return array

    def encode(self, stacked: NDArray[Any]) -> NDArray[Any]:
        """A new array with an image or a row of features for each observation."""
        if self.row_axis is not None:
            axis = self.row_axis + 1
            images = np.moveaxis(stacked.reshape(-1, *self.shape), (axis, axis + 1), (-2, -1))
            convert = _as_bytes if self.is_bytes else _as_floats
            return convert(images).reshape(-1, *self.image_shape or ())
        rows = stacked.reshape(-1, math.prod(self.shape))
        if not self.sizes:
            return _as_floats(rows)
        if not ((rows >= 0) & (rows < self.sizes) & (rows % 1 == 0)).all():
            raise ValueError(f"Observations must be whole numbers from 0 and below {self.sizes}.")
        encoded = np.zeros((len(rows), self.features), np.float32)
        np.put_along_axis(encoded, rows.astype(int) + np.cumsum([0, *self.sizes[:-1]]), 1, axis=1)
        return encoded


@dataclass(frozen=True)
class ActionCoding:
    """A Discrete is chosen by index. A Box is flattened, with its bounds at -1 and 1."""

    # 0 for a Box.
    choices: int
    shape: list[int]
    low: list[float]
    high: list[float]

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> "ActionCoding":
        if isinstance(space, spaces.Box) and space.is_bounded():
            return cls(
                0, list(space.shape), space.low.ravel().tolist(), space.high.ravel().tolist()
            )
        return cls(_size_of(space, "actions"), [], [], [])

    @property
    def outputs(self) -> int:
        return self.choices or len(self.low)

    def decode(self, actions: NDArray[Any]) -> NDArray[Any]:
        """The env's actions for a batch of the network's."""
        if self.choices:
            return actions
        low, high = np.array(self.low), np.array(self.high)
        scaled = low + (actions.clip(-1, 1) + 1) / 2 * (high - low)
        return np.asarray(scaled, np.float32).reshape(len(actions), *self.shape)


def _row_axis(shape: tuple[int, ...]) -> int | None:
    areas = {
        axis: math.prod(sides)
        for axis, sides in enumerate(itertools.pairwise(shape))
        if min(sides) >= _LEAST_IMAGE_SIDE
    }
    return max(areas, key=areas.__getitem__, default=None)


def _as_floats(values: NDArray[Any]) -> NDArray[np.float32]:
    floats = values.astype(np.float32, order="C")
    if not np.isfinite(floats).all():
        raise ValueError("An observation is NaN or infinite.")
    return floats


def _as_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.dtype != np.uint8 and not ((pixels >= 0) & (pixels < 256) & (pixels % 1 == 0)).all():
        raise ValueError(
            "Pixels must be whole numbers from 0 to 255; the agent scales them itself."
        )
    return pixels.astype(np.uint8, order="C")


def _size_of(space: spaces.Space[Any], role: str) -> int:
    if not isinstance(space, spaces.Discrete) or space.start != 0:
        raise ValueError(f"The learner does not support {role} in the space {space}.")
    return int(space.n)
