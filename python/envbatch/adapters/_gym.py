"""OpenAI Gym's older interface, whose `step` returns four values."""

import inspect
import numbers
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envbatch.adapters._foreign import ForeignEnv


def from_gym(env: Any, *, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
    """An env with OpenAI Gym's interface as a Gymnasium env. Gym need not be installed.

    If its `step` returns `(observation, reward, done, info)`, an ending truncates when the info has
    a true "TimeLimit.truncated" or a "discount" above 0, and otherwise terminates. The five values
    of Gym 0.26 pass through.

    Args:
        env: The env, or a function that makes it from a seed or None, which is called again for
            each seeded reset. That is needed if the env has no `seed` method and its `reset` takes
            no seed.
        render_mode: None or "rgb_array".

    Example:
        >>> from gymnasium.spaces import Discrete
        >>> from envbatch import adapters
        >>> class Echo:
        ...     observation_space = action_space = Discrete(2)
        ...
        ...     def step(self, action):
        ...         return action, 1, True, {}
        >>> adapters.from_gym(Echo()).step(1)
        (1, 1.0, True, False, {})
    """
    return _GymEnv(env, render_mode)


class _GymEnv(ForeignEnv):
    def __init__(self, source: Any, render_mode: str | None) -> None:
        super().__init__(source, render_mode)
        self.observation_space = _space(self.inner.observation_space)
        self.action_space = _space(self.inner.action_space)
        metadata = getattr(self.inner, "metadata", None) or {}
        fps = metadata.get("render_fps") or metadata.get("video.frames_per_second")
        self.metadata["render_fps"] = fps or self.metadata["render_fps"]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._start: dict[str, Any] = {}
        if options and self._reset_takes("options"):
            self._start["options"] = options
        else:
            self._warn_of_options(options)
        self._seed(seed)
        first = self.inner.reset(**self._start)
        # From Gym 0.26 on, an info comes with the observation.
        has_info = isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], dict)
        if has_info and not self.observation_space.contains(first):
            return first  # type: ignore[no-any-return]
        return first, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        result = self.inner.step(action)
        if len(result) == 5:
            return result[0], float(result[1]), bool(result[2]), bool(result[3]), result[4]
        if len(result) != 4:
            raise TypeError(f"A Gym env's step returns 4 or 5 values, not {len(result)}.")
        observation, reward, done, info = result
        discount: Any = info.get("discount")
        goes_on = isinstance(discount, numbers.Real | np.ndarray) and np.asarray(discount).min() > 0
        is_cut = bool(info.get("TimeLimit.truncated", goes_on))
        return observation, float(reward), bool(done) and not is_cut, bool(done) and is_cut, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        takes_mode = "mode" in inspect.signature(self.inner.render).parameters
        return self.inner.render(mode="rgb_array") if takes_mode else self.inner.render()

    def _seed_in_place(self, seed: int) -> bool:
        if callable(getattr(self.inner, "seed", None)):
            self.inner.seed(seed)
        elif self._reset_takes("seed"):
            self._start["seed"] = seed
        else:
            return False
        return True

    def _reset_takes(self, name: str) -> bool:
        # Gym's wrappers take any argument, and pass it on.
        innermost = getattr(self.inner, "unwrapped", self.inner)
        return name in inspect.signature(innermost.reset).parameters


def _space(space: Any) -> spaces.Space[Any]:
    """Goes by attributes, since some envs define their own stand-ins for Gym's classes."""
    if isinstance(space, spaces.Space):
        return space
    if isinstance(parts := getattr(space, "spaces", None), Mapping):
        return spaces.Dict([(key, _space(each)) for key, each in parts.items()])
    if parts is not None:
        return spaces.Tuple(map(_space, parts))
    if hasattr(space, "nvec"):
        return spaces.MultiDiscrete(space.nvec)
    if type(space).__name__ == "MultiBinary":
        return spaces.MultiBinary(space.n)
    if hasattr(space, "n"):
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    if hasattr(space, "low"):
        return spaces.Box(space.low, space.high, tuple(space.shape), np.dtype(space.dtype).type)
    raise ValueError(
        f"from_gym does not know the space {space!r}. Give the env one of Gymnasium's."
    )
