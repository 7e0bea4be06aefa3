"""DeepMind's dm_env interface: DeepMind Control, bsuite and others."""

import functools
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envbatch.adapters._foreign import ForeignEnv


def from_dm_env(env: Any, *, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
    """A `dm_env.Environment` as a Gymnasium env.

    A last step with a discount of 0 terminates, and any other truncates. The info has `discount`.

    Args:
        env: The env, or a function that makes it from a seed or None, which is called again for
            each seeded reset. Only DeepMind Control's envs can be seeded without one.
        render_mode: "rgb_array" draws a DeepMind Control env's first camera.

    Example:
        >>> from bsuite.environments.catch import Catch
        >>> from envbatch import adapters
        >>> env = adapters.from_dm_env(lambda seed: Catch(seed=seed))
        >>> env.reset(seed=0)[0].shape
        (10, 5)
    """
    return _DmEnv(env, render_mode)


class _DmEnv(ForeignEnv):
    def __init__(self, source: Any, render_mode: str | None) -> None:
        super().__init__(source, render_mode)
        self.observation_space = _space(self.inner.observation_spec())
        self.action_space = _space(self.inner.action_spec())
        if render_mode and not hasattr(self.inner, "physics"):
            raise ValueError(
                f"from_dm_env draws an env's physics, and {type(self.inner).__name__} has none. "
                "Leave render_mode out."
            )
        if hasattr(self.inner, "control_timestep"):
            self.metadata["render_fps"] = round(1 / self.inner.control_timestep(), 2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._warn_of_options(options)
        self._seed(seed)
        return _value(self.observation_space, self.inner.reset().observation), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self.inner.step(_action(self._action_spec, action))
        if step.first():
            raise gymnasium.error.ResetNeeded("No episode was under way. Call reset() first.")
        if np.size(step.reward) != 1 or isinstance(step.reward, Mapping):
            raise TypeError(
                f"Gymnasium has one number for a reward, not {step.reward!r}. Give from_dm_env a "
                "wrapper of the env that adds its parts up."
            )
        is_last, discount = bool(step.last()), _number(step.discount)
        observation = _value(self.observation_space, step.observation)
        terminated = is_last and discount == 0
        return (
            observation,
            _number(step.reward),
            terminated,
            is_last and not terminated,
            {"discount": discount},
        )

    def render(self) -> Any:
        return self.render_mode and self.inner.physics.render(camera_id=0)

    @functools.cached_property
    def _action_spec(self) -> Any:
        return self.inner.action_spec()

    def _seed_in_place(self, seed: int) -> bool:
        # Those of the composer's envs, and of the suite's.
        for owner, name in (
            (self.inner, "random_state"),
            (getattr(self.inner, "task", None), "random"),
        ):
            if isinstance(generator := getattr(owner, name, None), np.random.RandomState):
                generator.seed(seed)
                return True
        return False


def _space(spec: Any) -> spaces.Space[Any]:
    if isinstance(spec, Mapping):
        return spaces.Dict([(key, _space(each)) for key, each in spec.items()])
    if isinstance(spec, list | tuple):
        return spaces.Tuple(map(_space, spec))
    if hasattr(spec, "num_values"):
        return spaces.Discrete(spec.num_values)
    if spec.dtype.kind not in "biuf":
        raise ValueError(
            f"from_dm_env takes arrays of numbers, not {spec}. Wrap the env to leave it out."
        )
    low, high = (0, 1) if spec.dtype.kind == "b" else (-np.inf, np.inf)
    if spec.dtype.kind in "iu":
        low, high = np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max
    lows = np.full(spec.shape, getattr(spec, "minimum", low), spec.dtype)
    highs = np.full(spec.shape, getattr(spec, "maximum", high), spec.dtype)
    return spaces.Box(lows, highs, dtype=spec.dtype)


def _number(value: Any) -> float:
    return float(np.asarray(value).item())


def _action(spec: Any, action: Any) -> Any:
    """In the types of the spec, which an env may check."""
    if isinstance(spec, Mapping):
        return {key: _action(each, action[key]) for key, each in spec.items()}
    if isinstance(spec, list | tuple):
        parts = [_action(*pair) for pair in zip(spec, action, strict=True)]
        return getattr(spec, "_make", type(spec))(parts)
    return np.asarray(action, spec.dtype)[()]


def _value(space: spaces.Space[Any], value: Any) -> Any:
    """A copy, as an env may use its arrays again."""
    if isinstance(space, spaces.Dict):
        return {key: _value(each, value[key]) for key, each in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_value, space, value))
    return int(value) if isinstance(space, spaces.Discrete) else np.array(value, space.dtype)
