"""Wrappers that change each observation by itself."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.wrappers import transform_observation as single
from numpy.typing import NDArray

from envbatch import _core
from envbatch._support.inputs import whole_number
from envbatch._vector.contract import Envs
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch._vector.space_tree import SpaceTree, holds_arrays
from envbatch.wrappers._base import Mask, Wrapper
from envbatch.wrappers._finals import split, stacked, transform_finals
from envbatch.wrappers._kernels import SpacesOnly, bounds_like, is_float, kernels, rescaling


class ObservationWrapper(Wrapper):
    def observations(self, observations: Any) -> Any:
        """Transforms a batch of any size."""
        raise NotImplementedError

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> tuple[Any, Info]:
        return self.observations(observations), info

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        info = result[4]
        if self._resets_at_once:
            inner, outer = self.env.single_observation_space, self.single_observation_space
            info = transform_finals(inner, outer, result, self.observations)
        return self.observations(result[0]), result[1], result[2], result[3], info


class TransformObservation(ObservationWrapper):
    """Applies your function to each batch of observations, final ones included.

    Args:
        env: The vector env to wrap.
        func: Takes a batch with any number of rows, and returns the new one.
        observation_space: The space of the batches that `func` returns, if it is not the envs' own.
        single_observation_space: The space of one such observation. It is enough to give this one.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.TransformObservation(make_vec("Taxi-v4", 2), lambda each: each % 10)
        >>> envs.reset(seed=0)[0].tolist()
        [4, 2]
    """

    def __init__(
        self,
        env: Envs,
        func: Callable[[Any], Any],
        observation_space: Space[Any] | None = None,
        single_observation_space: Space[Any] | None = None,
    ) -> None:
        super().__init__(env)
        if single_observation_space is not None:
            self._observe(single_observation_space)
        if observation_space is not None:
            self.observation_space = observation_space
            self._warn_unless_batched("observation")
        self.func = func

    def observations(self, observations: Any) -> Any:
        return self.func(observations)


class VectorizeTransformObservation(ObservationWrapper):
    """Applies one of Gymnasium's single-env `TransformObservation` wrappers to each env.

    Args:
        env: The vector env to wrap.
        wrapper: The wrapper's class.
        **kwargs: Its arguments.

    Example:
        >>> import gymnasium
        >>> from envbatch import make_vec, wrappers
        >>> envs, reshape = make_vec("CartPole-v1", 2), gymnasium.wrappers.ReshapeObservation
        >>> envs = wrappers.VectorizeTransformObservation(envs, reshape, shape=(4, 1))
        >>> envs.reset(seed=0)[0].shape
        (2, 4, 1)
    """

    def __init__(self, env: Envs, wrapper: type[Any], **kwargs: Any) -> None:
        super().__init__(env)
        self.wrapper = wrapper(SpacesOnly(env), **kwargs)
        self._observe(self.wrapper.observation_space)
        self._inner = SpaceTree(env.single_observation_space)

    def observations(self, observations: Any) -> Any:
        singles = split(self.env.single_observation_space, observations, self._count(observations))
        return stacked(self.single_observation_space, [self.wrapper.func(each) for each in singles])

    def _count(self, observations: Any) -> int:
        return len(self._inner.flatten(observations, "The observations")[0])


class FilterObservation(VectorizeTransformObservation):
    """Keeps some keys of a Dict, or some indices of a Tuple.

    Args:
        env: The vector env to wrap.
        filter_keys: The keys or indices to keep.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.FilterObservation(make_vec("Blackjack-v1", 2), [0, 1])
        >>> envs.single_observation_space
        Tuple(Discrete(32), Discrete(11))
    """

    def __init__(self, env: Envs, filter_keys: Sequence[str | int]) -> None:
        super().__init__(env, single.FilterObservation, filter_keys=filter_keys)

    def observations(self, observations: Any) -> Any:
        return self.wrapper.func(observations)


class FlattenObservation(VectorizeTransformObservation):
    """Makes one vector of each observation, with its discrete parts one-hot.

    Args:
        env: The vector env to wrap.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.FlattenObservation(make_vec("Blackjack-v1", 2))
        >>> envs.reset(seed=0)[0].shape
        (2, 45)
    """

    def __init__(self, env: Envs) -> None:
        super().__init__(env, single.FlattenObservation)

    def observations(self, observations: Any) -> Any:
        if not all(map(holds_arrays, self._inner.leaves)):
            return super().observations(observations)
        return flattened(self._inner, observations, self.single_observation_space.dtype)


class ReshapeObservation(VectorizeTransformObservation):
    """Gives each observation another shape.

    Args:
        env: The vector env to wrap.
        shape: The shape of one env's observation, with as many values as before.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.ReshapeObservation(make_vec("CartPole-v1", 2), (4, 1))
        >>> envs.reset(seed=0)[0].shape
        (2, 4, 1)
    """

    def __init__(self, env: Envs, shape: int | Sequence[int]) -> None:
        shape = tuple(np.atleast_1d(shape).tolist())
        super().__init__(env, single.ReshapeObservation, shape=shape)

    def observations(self, observations: Any) -> Any:
        return observations.reshape(len(observations), *self.wrapper.observation_space.shape)


class DtypeObservation(VectorizeTransformObservation):
    """Casts the observations to another type.

    Args:
        env: The vector env to wrap.
        dtype: The NumPy type.

    Example:
        >>> import numpy as np
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.DtypeObservation(make_vec("Pendulum-v1", 2), np.float16)
        >>> envs.reset(seed=0)[0].dtype
        dtype('float16')
    """

    def __init__(self, env: Envs, dtype: Any) -> None:
        super().__init__(env, single.DtypeObservation, dtype=dtype)

    def observations(self, observations: Any) -> Any:
        return observations.astype(self.single_observation_space.dtype)


class RescaleObservation(VectorizeTransformObservation):
    """Maps a Box of floats linearly to new bounds.

    Args:
        env: The vector env to wrap.
        min_obs: The new lower bound, as a number or an array of an observation's shape.
        max_obs: The new upper bound, likewise.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.RescaleObservation(make_vec("Pendulum-v1", 2), 0, 1)
        >>> envs.single_observation_space
        Box(0.0, 1.0, (3,), float32)
    """

    def __init__(self, env: Envs, min_obs: Any, max_obs: Any) -> None:
        space = env.single_observation_space
        bounds = bounds_like(space, min_obs, max_obs)
        super().__init__(env, single.RescaleObservation, min_obs=bounds[0], max_obs=bounds[1])
        if not is_float(space):
            raise TypeError(
                f"Rescaling {space} would round its factors to whole numbers. Put "
                "DtypeObservation(envs, np.float32) first."
            )
        self._kernels, self._map = kernels(), rescaling(space, bounds)

    def observations(self, observations: Any) -> Any:
        values = np.ascontiguousarray(observations, self._map[0].dtype)
        return self._kernels.rescale(values, *self._map, False)


class GrayscaleObservation(VectorizeTransformObservation):
    """Makes RGB images of uint8 grey, with the same pixels as Gymnasium's wrapper.

    Args:
        env: The vector env to wrap.
        keep_dim: Keep an axis of length 1 for the colour.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = make_vec("ALE/Pong-v5", 2, preset="raw")
        >>> wrappers.GrayscaleObservation(envs).reset(seed=0)[0].shape
        (2, 210, 160)
    """

    def __init__(self, env: Envs, keep_dim: bool = False) -> None:
        super().__init__(env, single.GrayscaleObservation, keep_dim=keep_dim)
        self._kernels = kernels()

    def observations(self, observations: Any) -> Any:
        grey = self._kernels.to_grey(np.ascontiguousarray(observations, np.uint8))
        return grey.reshape(len(observations), *self.wrapper.observation_space.shape)


class ResizeObservation(ObservationWrapper):
    """Resizes images of uint8, with the same pixels as OpenCV's `INTER_AREA`.

    Args:
        env: The vector env to wrap.
        shape: The new `(height, width)`. Any axis of colours comes last, and stays.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = make_vec("ALE/Pong-v5", 2, preset="raw")
        >>> wrappers.ResizeObservation(envs, (64, 48)).reset(seed=0)[0].shape
        (2, 64, 48, 3)
    """

    def __init__(self, env: Envs, shape: Sequence[int]) -> None:
        super().__init__(env)
        space = env.single_observation_space
        if (
            not isinstance(space, spaces.Box)
            or space.dtype != np.uint8
            or len(space.shape) not in (2, 3)
        ):
            raise ValueError(
                f"ResizeObservation takes uint8 images with channels last, not {space}. Put it "
                "before any wrapper that stacks or scales them."
            )
        if np.shape(shape) != (2,):
            raise ValueError(f"shape must be (height, width), not {shape!r}.")
        self.shape = tuple(whole_number("A side", side, 1) for side in shape)
        self._resizer = _core.Resizer(kernels(), [*(*space.shape, 1)[:3], *self.shape])
        self._new_shape = (*self.shape, *space.shape[2:])
        self._observe(spaces.Box(0, 255, self._new_shape, np.uint8))

    def observations(self, observations: Any) -> Any:
        resized = self._resizer.resize(np.ascontiguousarray(observations, np.uint8))
        return resized.reshape(len(observations), *self._new_shape)


def flattened(tree: SpaceTree, batch: Any, dtype: Any) -> NDArray[Any]:
    """`gymnasium.spaces.flatten` of each row, for a space whose leaves are arrays."""
    parts = []
    for leaf, values in zip(tree.leaves, tree.flatten(batch, "The observations"), strict=True):
        rows = values.reshape(len(values), int(np.prod(leaf.shape or ())))
        if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
            sizes = np.ravel(leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec).astype(
                np.int64
            )
            places = rows - np.ravel(leaf.start) + (sizes.cumsum() - sizes)
            rows = np.zeros((len(rows), sizes.sum()), dtype)
            np.put_along_axis(rows, places, 1, axis=1)
        parts.append(rows)
    return np.concatenate(parts, axis=1, dtype=dtype, casting="unsafe")
