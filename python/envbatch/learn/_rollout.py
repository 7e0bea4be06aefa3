"""On-policy experience from a vector env in any autoreset mode, and its advantages."""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray
from torch import Tensor

from envbatch.learn._spaces import ActionCoding, ObservationCoding

_RECENT_EPISODES = 100


class Rollout(NamedTuple):
    """Tensors of shape [time, env, ...]."""

    features: Tensor
    actions: Tensor
    rewards: Tensor
    # What the action led to. At the end of an episode that is its last observation.
    next_features: Tensor
    terminated: Tensor
    ended: Tensor
    # False where a next-step env ignored the action and reset.
    is_real: Tensor


class Collector:
    def __init__(
        self,
        envs: VectorEnv[Any, Any, Any],
        observations: ObservationCoding,
        actions: ActionCoding,
        seed: int,
    ) -> None:
        self._envs, self._observations, self._actions = envs, observations, actions
        self._mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._features = self._encode(envs.reset(seed=seed)[0])
        self._is_real = np.ones(envs.num_envs, bool)
        self._returns = np.zeros(envs.num_envs)
        self.recent_returns = collections.deque[float](maxlen=_RECENT_EPISODES)

    def collect(
        self, policy: Callable[[Tensor], Tensor], length: int, device: torch.device
    ) -> Rollout:
        steps = [
            self._step(policy(torch.from_numpy(self._features).to(device)).cpu().numpy())
            for _ in range(length)
        ]
        columns = zip(*steps, strict=True)
        return Rollout(*(torch.from_numpy(np.stack(column)).to(device) for column in columns))

    def _step(self, actions: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        features, is_real = self._features, self._is_real
        observations, rewards, terminated, truncated, info = self._envs.step(
            self._actions.decode(actions)
        )
        ended = terminated | truncated
        self._features = next_features = self._encode(observations)
        self._returns += rewards * is_real
        self.recent_returns.extend(self._returns[ended].tolist())
        self._returns[ended] = 0
        # Copies, as envs made with copy=False overwrite their arrays, in a reset too.
        rewards, terminated = rewards.astype(np.float32), terminated.copy()

        if self._mode is AutoresetMode.NEXT_STEP:
            self._is_real = ~ended
        elif self._mode is AutoresetMode.SAME_STEP and ended.any():
            next_features = next_features.copy()
            next_features[ended] = self._encode(list(info["final_obs"][ended]))
        elif ended.any():
            self._features = self._encode(self._envs.reset(options={"reset_mask": ended})[0])
        return features, actions, rewards, next_features, terminated, ended, is_real

    def _encode(self, observations: Any) -> NDArray[Any]:
        return self._observations.encode(self._observations.stacked(observations))


def estimate_advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    ended: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """Generalised advantage estimation (Schulman and others, 2016), over [time, env].

    A truncated episode would have gone on, so it is worth the value of its last observation. A
    terminated one is worth nothing more. No advantage flows back across either kind of end.
    """
    advantages = rewards + gamma * next_values * ~terminated - values
    carried = gamma * gae_lambda * ~ended
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += carried[time] * advantages[time + 1]
    return advantages
