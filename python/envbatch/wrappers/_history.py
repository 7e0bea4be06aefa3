"""Wrappers whose observations depend on the episode so far."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.error import InvalidBound
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers.utils import create_zero_array
from numpy.typing import NDArray

from envbatch._support import hardware
from envbatch._support.inputs import one_of, true_or_false, whole_number
from envbatch._vector.contract import Envs
from envbatch._vector.results import Info, StepResult
from envbatch._vector.selection import EnvIds
from envbatch._vector.space_tree import SpaceTree
from envbatch.wrappers._base import Mask, Wrapper, require_arrays
from envbatch.wrappers._finals import write_finals
from envbatch.wrappers._observations import flattened

Ids = NDArray[np.integer[Any]]


class _History(Wrapper):
    """In its hooks, `batch` has a row for each of `envs`."""

    def __init__(self, env: Envs) -> None:
        super().__init__(env)
        self._inner = SpaceTree(env.single_observation_space)
        self._everyone = np.arange(env.num_envs)

    def _start(self, envs: Ids, batch: Any) -> None:
        raise NotImplementedError

    def _advance(self, envs: Ids, batch: Any, rewards: NDArray[Any]) -> None:
        raise NotImplementedError

    def _show(self, envs: Ids, batch: Any) -> Any:
        raise NotImplementedError

    def _after_reset(self, observations: Any, info: Info, mask: Mask) -> tuple[Any, Info]:
        envs = self._everyone if mask is None else mask.nonzero()[0]
        self._start(envs, self._inner.take(observations, envs))
        return self._show(self._everyone, observations), info

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        observations, rewards, terminated, truncated, info = result
        envs = self._everyone if env_ids is None else env_ids
        is_first = self._autoreset_steps(result, env_ids)
        rows, finals = self._finals_of(result)
        # Those that start again are advanced twice, which is cheaper than leaving them out.
        others: Any = None
        if finals is not None:
            self._advance(envs[rows], finals, rewards[rows])
            shown = self._show(envs[rows], finals)
            info = write_finals(self.single_observation_space, info, rows, shown, len(envs))
            is_first[rows] = self._ended(result, env_ids)[rows]
            if self._autoresets.endings.can_go_on:
                others = np.delete(np.arange(len(envs)), rows)
        if others is None:
            self._advance(envs, observations, rewards)
        else:
            self._advance(envs[others], self._inner.take(observations, others), rewards[others])
        if len(rows := is_first.nonzero()[0]):
            self._start(envs[rows], self._inner.take(observations, rows))
        return self._show(envs, observations), rewards, terminated, truncated, info


class _Ring(_History):
    """Keeps each env's last `depth` observations."""

    def __init__(self, env: Envs, depth: int, padding: Any) -> None:
        """A `padding` of None is the episode's first observation."""
        super().__init__(env)
        require_arrays(self, self._inner)
        layouts = [
            ((depth, *(leaf.shape or ())), np.dtype(leaf.dtype)) for leaf in self._inner.leaves
        ]
        size = sum(int(np.prod(shape)) * dtype.itemsize for shape, dtype in layouts)
        # With the results, and the bounds of the batched space.
        hardware.require_memory(type(self).__name__, self.num_envs, 7 * size)
        self._frames = [np.zeros((self.num_envs, *shape), dtype) for shape, dtype in layouts]
        self._newest, self._depth = np.zeros(self.num_envs, np.uint32), depth
        self._padding = None if padding is None else self._inner.flatten(padding, "The padding")

    def _state(self) -> dict[str, NDArray[Any]]:
        frames = {f"frames_{index}": rows for index, rows in enumerate(self._frames)}
        return {**self._autoreset_state(), "newest": self._newest, **frames}

    def _start(self, envs: Ids, batch: Any) -> None:
        self._newest[envs] = 0
        for index, leaf in enumerate(self._inner.flatten(batch, "The observations")):
            self._frames[index][envs] = (
                leaf[:, None] if self._padding is None else self._padding[index]
            )
            self._frames[index][envs, 0] = leaf

    def _advance(self, envs: Ids, batch: Any, rewards: NDArray[Any]) -> None:
        self._newest[envs] = places = (self._newest[envs] + 1) % self._depth
        for frames, leaf in zip(
            self._frames, self._inner.flatten(batch, "The observations"), strict=True
        ):
            frames[envs, places] = leaf


class FrameStackObservation(_Ring):
    """Gives the last `stack_size` observations along a new axis, oldest first.

    Args:
        env: The vector env to wrap.
        stack_size: How many observations to give.
        padding_type: What fills the stack at the start of an episode: "reset" for the first
            observation, "zero" for zeros, or an observation of your own.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.FrameStackObservation(make_vec("CartPole-v1", 2), 3)
        >>> envs.reset(seed=0)[0].shape
        (2, 3, 4)
    """

    def __init__(self, env: Envs, stack_size: int, *, padding_type: Any = "reset") -> None:
        self.stack_size = whole_number("stack_size", stack_size, 1)
        space = env.single_observation_space
        if isinstance(padding_type, str):
            self.padding_type = one_of(
                "padding_type", padding_type, {"reset": "reset", "zero": "zero"}
            )
            padding = None if self.padding_type == "reset" else create_zero_array(space)
        elif padding_type in space:
            self.padding_type, padding = "_custom", padding_type
        else:
            raise ValueError(f"The padding {padding_type!r} is not in {space}.")
        super().__init__(env, self.stack_size, padding)
        self._observe(batch_space(space, self.stack_size))

    def _show(self, envs: Ids, batch: Any) -> Any:
        order = (self._newest[envs, None] + np.arange(1, self._depth + 1)) % self._depth
        return self._inner.nest(frames[envs[:, None], order] for frames in self._frames)


class DelayObservation(_Ring):
    """Gives the observation of `delay` steps before, or zeros at the start of an episode.

    Args:
        env: The vector env to wrap.
        delay: The number of steps.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.DelayObservation(make_vec("Taxi-v4", 2), 1)
        >>> envs.reset(seed=0)[0].tolist()
        [0, 0]
        >>> envs.step([0, 0])[0].tolist()  # those of the reset
        [314, 252]
    """

    def __init__(self, env: Envs, delay: int) -> None:
        self.delay = whole_number("delay", delay, 0)
        super().__init__(env, self.delay + 1, create_zero_array(env.single_observation_space))

    def _show(self, envs: Ids, batch: Any) -> Any:
        oldest = (self._newest[envs] + 1) % self._depth
        return self._inner.nest(frames[envs, oldest] for frames in self._frames)


class _Appended(_History):
    """Adds a part to a Dict or a Tuple, or makes a Dict of any other observation as "obs"."""

    def _space_with(self, key: str, part: Space[Any]) -> Space[Any]:
        self._key, space = key, self.env.single_observation_space
        if isinstance(space, spaces.Tuple):
            return spaces.Tuple([*space, part])
        parts = dict(space.spaces) if isinstance(space, spaces.Dict) else {"obs": space}
        if key in parts:
            raise ValueError(f"The observations have the key {key!r} already. Pass another.")
        return spaces.Dict({key: part, **parts})

    def _batch_with(self, batch: Any, part: NDArray[Any]) -> Any:
        space = self.env.single_observation_space
        if isinstance(space, spaces.Tuple):
            return (*batch, part)
        return {self._key: part, **(batch if isinstance(space, spaces.Dict) else {"obs": batch})}


class TimeAwareObservation(_Appended):
    """Adds the episode's number of steps so far to each observation.

    Args:
        env: The vector env to wrap, which must have a time limit.
        flatten: Make one vector of the observation and the time, which comes last for a Box.
        normalize_time: Give the time as a fraction of the time limit.
        dict_time_key: Its key in a Dict. Any observation but a Dict or a Tuple becomes a Dict with
            the key "obs".

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.TimeAwareObservation(make_vec("CartPole-v1", 2), flatten=False)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 0])[0]["time"].tolist()
        [[1], [1]]
    """

    def __init__(
        self,
        env: Envs,
        flatten: bool = True,
        normalize_time: bool = False,
        *,
        dict_time_key: str = "time",
    ) -> None:
        super().__init__(env)
        self.flatten = true_or_false("flatten", flatten)
        self.normalize_time = true_or_false("normalize_time", normalize_time)
        self.max_timesteps = _time_limit(env)
        self.timesteps = np.zeros(self.num_envs, np.int64)
        part = (
            spaces.Box(0.0, 1.0)
            if normalize_time
            else spaces.Box(0, self.max_timesteps, dtype=np.int32)
        )
        space = self._space_with(dict_time_key, part)
        self._joined = SpaceTree(space)
        if self.flatten:
            require_arrays(self, self._joined)
        self._observe(spaces.flatten_space(space) if self.flatten else space)

    def _state(self) -> dict[str, NDArray[Any]]:
        return {**self._autoreset_state(), "timesteps": self.timesteps}

    def _start(self, envs: Ids, batch: Any) -> None:
        self.timesteps[envs] = 0

    def _advance(self, envs: Ids, batch: Any, rewards: NDArray[Any]) -> None:
        self.timesteps[envs] += 1

    def _show(self, envs: Ids, batch: Any) -> Any:
        steps = self.timesteps[envs, None]
        time = (
            (steps / self.max_timesteps).astype(np.float32)
            if self.normalize_time
            else steps.astype(np.int32)
        )
        joined = self._batch_with(batch, time)
        return (
            flattened(self._joined, joined, self.single_observation_space.dtype)
            if self.flatten
            else joined
        )


class BackwardReturn(_Appended):
    """Adds the episode's rewards so far, each discounted by its age, as DreamerV3's wrapper does.

    Args:
        env: The vector env to wrap.
        gamma: The discount for each step of age, from 0 to 1.
        key: The sum's key in a Dict. Any observation but a Dict or a Tuple becomes a Dict with the
            key "obs".

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.BackwardReturn(make_vec("CartPole-v1", 2), gamma=0.5)
        >>> _ = envs.reset(seed=0), envs.step([0, 0])
        >>> envs.step([0, 0])[0]["return"].tolist()
        [1.5, 1.5]
    """

    def __init__(self, env: Envs, gamma: float = 0.99, *, key: str = "return") -> None:
        super().__init__(env)
        if not 0 <= gamma <= 1:
            raise InvalidBound(f"gamma must be from 0 to 1, not {gamma}.")
        self.gamma, self._returns = gamma, np.zeros(self.num_envs)
        self._observe(self._space_with(key, spaces.Box(-np.inf, np.inf, (), np.float32)))

    def _state(self) -> dict[str, NDArray[Any]]:
        return {**self._autoreset_state(), "return": self._returns}

    def _start(self, envs: Ids, batch: Any) -> None:
        self._returns[envs] = 0

    def _advance(self, envs: Ids, batch: Any, rewards: NDArray[Any]) -> None:
        self._returns[envs] = self._returns[envs] * self.gamma + rewards

    def _show(self, envs: Ids, batch: Any) -> Any:
        return self._batch_with(batch, self._returns[envs].astype(np.float32))


def _time_limit(envs: Any) -> int:
    limits, layer = [], envs
    while hasattr(layer, "env"):
        limits.append(getattr(layer, "max_episode_steps", None))
        layer = layer.env
    if (spec := layer.spec) is not None:
        limits.append(spec.kwargs.get("max_episode_steps") or spec.max_episode_steps)
    elif hasattr(layer, "get_attr"):
        limits += [each and each.max_episode_steps for each in layer.get_attr("spec")]
    if not (known := [each for each in limits if each is not None and each > 0]):
        raise ValueError(
            "TimeAwareObservation needs a time limit. Pass max_episode_steps to make_vec, or put "
            "TimeLimit first."
        )
    return int(min(known))
