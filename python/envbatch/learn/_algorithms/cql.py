"""Conservative Q-learning (Kumar and others, 2020): actions that the data lacks are worth less."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from envbatch.learn._algorithms.dqn import DQN
from envbatch.learn._algorithms.offline import Transitions
from envbatch.learn._algorithms.sac import SAC


@dataclass(kw_only=True, eq=False)
class DiscreteCQL(DQN):
    """Conservative Q-learning for discrete actions, which learns offline.

    It is `DQN` with a penalty on the values of actions that the data lacks. It takes the keywords
    of `DQN`, and this one.

    Args:
        conservative_weight: The weight of that penalty in the loss.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import DiscreteCQL
        >>> envs = envbatch.make_vec("CartPole-v1", 4)
        >>> replay, driver = envbatch.replay.Replay(envs, 200), envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: envs.action_space.sample(), steps=100)
        >>> DiscreteCQL(batch_size=16).fit(replay, steps=2).updates
        2
    """

    NAME = "discrete_cql"

    n_step: int = 1
    conservative_weight: float = 1.0

    def _with_penalty(self, losses: Tensor, every_action: Tensor, taken: Tensor) -> Tensor:
        excess = every_action.mean(-1).logsumexp(1) - taken.mean(-1)
        return losses + self.conservative_weight * excess


@dataclass(kw_only=True, eq=False)
class CQL(SAC):
    """Conservative Q-learning for continuous actions, which learns offline.

    It is `SAC` with a penalty on the values of actions that the data lacks. It takes the keywords
    of `SAC`, and these.

    Args:
        conservative_weight: The weight of that penalty in the loss.
        action_samples: How many actions the penalty draws from each of its three distributions.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import CQL
        >>> envs = envbatch.make_vec("Pendulum-v1", 4)
        >>> replay, driver = envbatch.replay.Replay(envs, 200), envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: envs.action_space.sample(), steps=100)
        >>> CQL(batch_size=16).fit(replay, steps=2).updates
        2
    """

    NAME = "cql"

    conservative_weight: float = 1.0
    action_samples: int = 2

    def _noise_draws(self) -> int:
        return 2 + 3 * self.action_samples

    def _entropy_bonus(self, temperature: Tensor, log_probs: Tensor) -> Tensor:
        return torch.zeros_like(log_probs)

    def _with_penalty(self, losses: Tensor, batch: Transitions, values: Tensor) -> Tensor:
        # The soft maximum over actions, by importance sampling from the uniform distribution and
        # from the policy at this state and the next.
        with torch.no_grad():
            for_uniform, for_now, for_next = batch.noise[2:].chunk(3)
            uniform = self._actions.from_unit(torch.erf(for_uniform / math.sqrt(2)))
            draws = [
                (uniform, uniform.new_full(uniform.shape[:2], -self._actions.size * math.log(2))),
                self._sample(batch.features, for_now),
                self._sample(batch.next_features, for_next),
            ]
            actions, log_probs = (torch.cat(column) for column in zip(*draws, strict=True))
        repeated = [torch.cat([each] * len(actions)) for each in batch.features]
        sampled = self._critics.forward(repeated, actions.flatten(0, 1)).mean(-1)
        soft_maximum = (sampled.unflatten(1, log_probs.shape) - log_probs).logsumexp(1)
        penalised: Tensor = losses + self.conservative_weight * (
            soft_maximum - math.log(len(actions)) - values
        )
        return penalised
