"""Wrappers that change each reward by itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.wrappers import transform_reward as single

from envbatch._vector.contract import Envs
from envbatch._vector.results import StepResult
from envbatch._vector.selection import EnvIds
from envbatch.wrappers._base import Wrapper
from envbatch.wrappers._kernels import SpacesOnly, kernels


class RewardWrapper(Wrapper):
    """An autoreset step's reward stays 0."""

    _changes_rewards, _keeps_reward_type = True, False

    def rewards(self, rewards: Any) -> Any:
        """Transforms a batch of any size."""
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        return self._autoreset_state()

    def _after_step(self, result: StepResult, env_ids: EnvIds) -> StepResult:
        rewards = self.rewards(result[1])
        if (is_autoreset := self._autoreset_steps(result, env_ids)).any():
            rewards = np.where(is_autoreset, 0, rewards)
        return result[0], rewards, result[2], result[3], result[4]


class TransformReward(RewardWrapper):
    """Applies your function to each batch of rewards. An autoreset step's reward stays 0.

    Args:
        env: The vector env to wrap.
        func: Takes an array with any number of rewards, and returns the new ones.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.TransformReward(make_vec("CartPole-v1", 2), lambda rewards: rewards / 4)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1])[1].tolist()
        [0.25, 0.25]
    """

    def __init__(self, env: Envs, func: Callable[[Any], Any]) -> None:
        super().__init__(env)
        self.func = func

    def rewards(self, rewards: Any) -> Any:
        return self.func(rewards)


class VectorizeTransformReward(RewardWrapper):
    """Applies one of Gymnasium's single-env `TransformReward` wrappers to each env.

    Args:
        env: The vector env to wrap.
        wrapper: The wrapper's class.
        **kwargs: Its arguments.

    Example:
        >>> import gymnasium
        >>> from envbatch import make_vec, wrappers
        >>> envs, clip = make_vec("CartPole-v1", 2), gymnasium.wrappers.ClipReward
        >>> envs = wrappers.VectorizeTransformReward(envs, clip, max_reward=0.5)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1])[1].tolist()
        [0.5, 0.5]
    """

    def __init__(self, env: Envs, wrapper: type[Any], **kwargs: Any) -> None:
        super().__init__(env)
        self.wrapper = wrapper(SpacesOnly(env), **kwargs)

    def rewards(self, rewards: Any) -> Any:
        return np.array([self.wrapper.func(each) for each in rewards], np.float64)


class ClipReward(VectorizeTransformReward):
    """Clips rewards. At least one bound must be given.

    Args:
        env: The vector env to wrap.
        min_reward: The lowest reward, or None.
        max_reward: The highest reward, or None.

    Example:
        >>> from envbatch import make_vec, wrappers
        >>> envs = wrappers.ClipReward(make_vec("CartPole-v1", 2), -0.5, 0.5)
        >>> _ = envs.reset(seed=0)
        >>> envs.step([0, 1])[1].tolist()
        [0.5, 0.5]
    """

    def __init__(self, env: Envs, min_reward: Any = None, max_reward: Any = None) -> None:
        super().__init__(env, single.ClipReward, min_reward=min_reward, max_reward=max_reward)
        low = -np.inf if min_reward is None else min_reward
        high = np.inf if max_reward is None else max_reward
        self._bounds = [np.array(each, np.float64).reshape(1) for each in (low, high)]
        self._kernels = kernels()

    def rewards(self, rewards: Any) -> Any:
        return self._kernels.clip(np.ascontiguousarray(rewards, np.float64), *self._bounds)
