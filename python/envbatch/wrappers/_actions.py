"""Wrappers that change each action by itself."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space, spaces
from gymnasium.wrappers import transform_action as single

from envbatch._support.inputs import true_or_false, whole_number, without_tensors
from envbatch._vector.actions import ActionFormat
from envbatch._vector.contract import Envs
from envbatch._vector.selection import EnvIds
from envbatch.wrappers._base import Wrapper
from envbatch.wrappers._finals import split, stacked
from envbatch.wrappers._kernels import SpacesOnly, bounds_like, is_float, kernels, rescaling


class ActionWrapper(Wrapper):
    def actions(self, actions: Any) -> Any:
        """Transforms a batch with an action for every env."""
        return self._actions(actions, None)


class TransformAction(ActionWrapper):
    """Applies your function to each batch of actions before the envs get it.

    Args:
        env: The vector env to wrap.
        func: Takes a batch with any number of rows, and returns the envs' actions.
        action_space: The space of the batches that `func` takes, if it is not the envs' own.
        single_action_space: The space of one such action. It is enough to give this one.

    Example:
        >>> import numpy as np
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.TransformAction(make_vec("CartPole-v1", 2), lambda actions: 1 - actions)
        >>> envs.actions(np.array([0, 1])).tolist()
        [1, 0]
    """

    def __init__(
        self,
        env: Envs,
        func: Callable[[Any], Any],
        action_space: Space[Any] | None = None,
        single_action_space: Space[Any] | None = None,
    ) -> None:
        super().__init__(env)
        if single_action_space is not None:
            self._act_in(single_action_space)
        if action_space is not None:
            self.action_space = action_space
            self._warn_unless_batched("action")
        self.func = func

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        return self.func(actions)


class VectorizeTransformAction(ActionWrapper):
    """Applies one of Gymnasium's single-env `TransformAction` wrappers to each env.

    Args:
        env: The vector env to wrap.
        wrapper: The wrapper's class.
        **kwargs: Its arguments.

    Example:
        >>> import gymnasium
        >>> from envbatch import make_vec, wrappers
        >>> envs = make_vec("Pendulum-v1", 2)
        >>> envs = wrappers.VectorizeTransformAction(envs, gymnasium.wrappers.ClipAction)
        >>> envs.actions([[5.0], [0.5]]).tolist()
        [[2.0], [0.5]]
    """

    def __init__(self, env: Envs, wrapper: type[Any], **kwargs: Any) -> None:
        super().__init__(env)
        self.wrapper = wrapper(SpacesOnly(env), **kwargs)
        self._act_in(self.wrapper.action_space)

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        count = self.num_envs if env_ids is None else len(env_ids)
        singles = split(self.single_action_space, without_tensors(actions), count)
        return stacked(
            self.env.single_action_space, [self.wrapper.action(each) for each in singles]
        )


class ClipAction(VectorizeTransformAction):
    """Clips actions to the bounds of their Box.

    Args:
        env: The vector env to wrap.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.ClipAction(make_vec("Pendulum-v1", 2))
        >>> envs.actions([[5.0], [0.5]]).tolist()
        [[2.0], [0.5]]
    """

    def __init__(self, env: Envs) -> None:
        space: Any = env.single_action_space
        if not isinstance(space, gymnasium.spaces.Box):
            raise TypeError(f"ClipAction takes a Box, not {space}. Leave it out for these envs.")
        super().__init__(env, single.ClipAction)
        self._format = ActionFormat("ClipAction", space, self.num_envs)
        self._low, self._high = np.ascontiguousarray(space.low), np.ascontiguousarray(space.high)
        self._clip = kernels().clip if is_float(space) else np.clip

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        return self._clip(self._format.pack(actions, env_ids), self._low, self._high)


class RescaleAction(VectorizeTransformAction):
    """Takes actions between new bounds, and maps them linearly to the Box's own.

    Args:
        env: The vector env to wrap.
        min_action: The new lower bound, as a number or an array of an action's shape.
        max_action: The new upper bound, likewise.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.RescaleAction(make_vec("Pendulum-v1", 2), 0, 1)
        >>> envs.actions([[0.0], [0.75]]).tolist()
        [[-2.0], [1.0]]
    """

    def __init__(self, env: Envs, min_action: Any, max_action: Any) -> None:
        space = env.single_action_space
        if not is_float(space):
            raise TypeError(
                f"RescaleAction takes a Box of float32 or float64, not {space}. Map other actions "
                "with TransformAction."
            )
        bounds = bounds_like(space, min_action, max_action)
        super().__init__(env, single.RescaleAction, min_action=bounds[0], max_action=bounds[1])
        self._format = ActionFormat("RescaleAction", space, self.num_envs)
        self._kernels, self._map = kernels(), rescaling(space, bounds)

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        return self._kernels.rescale(self._format.pack(actions, env_ids), *self._map, True)


class DiscretizeAction(ActionWrapper):
    """Cuts each dimension of a bounded Box into bins, and takes the bins' numbers as actions.

    Args:
        env: The vector env to wrap.
        bins: How many bins every dimension has, or a number for each dimension.
        multidiscrete: Take a number for each dimension, instead of one for the combination.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.DiscretizeAction(make_vec("Pendulum-v1", 2), 4)
        >>> envs.actions([0, 3]).tolist()
        [[-1.5], [1.5]]
    """

    def __init__(self, env: Envs, bins: int | Sequence[int], multidiscrete: bool = False) -> None:
        super().__init__(env)
        counts = [whole_number("bins", each, 1, 2**20) for each in np.atleast_1d(bins)]
        self.multidiscrete = true_or_false("multidiscrete", multidiscrete)
        space = env.single_action_space
        if np.ndim(bins) == 0:
            counts *= int(np.prod(space.shape or ()))
        if not self.multidiscrete and np.prod(counts, dtype=object) >= 2**63:
            raise ValueError(f"{counts} bins are too many for one number. Pass multidiscrete=True.")
        reference: Any = single.DiscretizeAction(SpacesOnly(env), tuple(counts), self.multidiscrete)
        self.bins, self.bin_centers = reference.bins, reference.bin_centers
        self._act_in(reference.action_space)
        self._format = ActionFormat("DiscretizeAction", reference.action_space, self.num_envs)

    def _actions(self, actions: Any, env_ids: EnvIds) -> Any:
        numbers = self._format.checked(actions, env_ids)
        columns = numbers.T if self.multidiscrete else np.unravel_index(numbers, self.bins)
        space: spaces.Box = self.env.single_action_space
        centres = [each[column] for each, column in zip(self.bin_centers, columns, strict=True)]
        return np.stack(centres, axis=1).astype(space.dtype).reshape(len(numbers), *space.shape)
