"""Proximal policy optimisation (Schulman and others, 2017)."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from envbatch._families.learner_defaults import PPO_FOR_IMAGES
from envbatch._support.inputs import true_or_false
from envbatch._vector.contract import Envs
from envbatch.learn._agent import Agent
from envbatch.learn._networks.heads import Distribution, Encoder, Head
from envbatch.learn._networks.spaces import Features, learns
from envbatch.learn._ranks import Ranks
from envbatch.learn._training.loop import OnUpdate, train
from envbatch.learn._training.rollout import Rollout, estimate_advantages
from envbatch.learn._training.run import RunLike
from envbatch.learn._training.training import Training


class _Samples(NamedTuple):
    observations: list[Tensor]
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    # 0 where a next-step env ignored the action and reset. Leaving those out would make the host
    # wait for the device to count them.
    is_real: Tensor


@dataclass(kw_only=True, eq=False)
class PPO(Agent):
    """Proximal policy optimisation. It learns online, with discrete or continuous actions.

    It plays a short rollout in every env, learns from it for a few passes, and throws it away.
    It takes the keywords of `Agent`, and these.

    Args:
        rollout_length: How many steps each env plays between two rounds of learning.
        epochs: How many passes it makes over each rollout.
        minibatches: Into how many batches each pass is cut.
        gae_lambda: How far ahead an advantage looks, from 0 (one step) to 1 (the whole rollout).
        clip_range: How far an action's probability may move from its old one, as a share.
        entropy_weight: How much an uncertain policy is rewarded, which keeps it exploring.
        value_weight: The weight of the value's error in the loss.
        reward_scale: Multiplies every reward, which keeps values near 1.
        initial_deviation: The standard deviation of continuous actions before any learning.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import PPO
        >>> PPO(rollout_length=8).fit_online(envbatch.make_vec("CartPole-v1", 4), 64).steps
        64
    """

    NAME = "ppo"
    _LOSSES = ("policy_loss", "value_loss", "entropy")
    _ACTIVATION, _ADAM_EPSILON = "tanh", 1e-5

    hidden_sizes: Sequence[int] = (64, 64)
    learning_rate: float = 2e-3
    max_gradient_norm: float | None = 0.5
    rollout_length: int = 32
    epochs: int = 4
    minibatches: int = 4
    gae_lambda: float = 0.95
    clip_range: float = 0.2
    entropy_weight: float = 0.01
    value_weight: float = 0.5
    reward_scale: float = 0.05
    initial_deviation: float = 1.0

    @classmethod
    def for_images(cls, **settings: Any) -> "PPO":
        """An agent with the usual settings for Atari, other than those given."""
        return cls(**PPO_FOR_IMAGES | settings)

    def fit_online(
        self,
        envs: Envs | list[Envs] | tuple[Envs, ...],
        steps: int,
        *,
        on_update: OnUpdate = None,
        run: RunLike = None,
        data_parallel: bool = False,
    ) -> "PPO":
        """Reset the envs and train for `steps` env steps, rounded up to whole rollouts.

        Given two vector envs, each steps while a GPU chooses the other's actions. With
        `data_parallel`, every rank that torchrun started makes this call, with envs of its own.
        """
        groups = list(envs) if isinstance(envs, list | tuple) else [envs]
        ranks = Ranks(self._device if true_or_false("data_parallel", data_parallel) else None)
        train(_PPOTraining(self, groups, steps, ranks), on_update, run)
        return self

    def _make_networks(self) -> dict[str, nn.Module]:
        encoders = [self._new_encoder()]
        # Images cost too much to be read twice, so then the actor and the critic share an encoder.
        if len(self._observations.shapes) == 1:
            encoders.append(self._new_encoder())
        self._network = _ActorCritic(encoders, self._actions.size, self._actions.is_discrete)
        nn.init.constant_(self._network.distribution.log_std, math.log(self.initial_deviation))
        return {"network": self._network}

    def _greedy(self, features: Features) -> Tensor:
        return self._network.distribution.mode(self._network.actor.forward(features))

    def _value(self, features: Features, actions: Tensor | None) -> Tensor:
        if actions is not None:
            raise TypeError("PPO learns the values of states, so predict_value takes no actions.")
        return self._network.forward(features)[1] / (self.reward_scale or 1)

    def _act(self, observations: list[Tensor], noise: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self._network.actor.forward(self._observations.forward(observations))
        actions = self._network.distribution.sample(outputs, noise)
        return actions, self._actions.decode(actions)

    @torch.no_grad()
    def _samples_of(self, rollout: Rollout, ranks: Ranks) -> _Samples:
        every = [leaf.flatten(0, 1) for leaf in rollout.observations]
        count = rollout.length * rollout.num_envs
        observations, actions = [leaf[:count] for leaf in every], rollout.actions.flatten(0, 1)
        self._observations.observe(observations, ranks)
        if learns(self._rewards):
            rewards = np.concatenate(ranks.gather(rollout.real_rewards))
            if len(rewards):
                self._rewards.observe(*self._upload([rewards]))

        outputs, values = self._assess(every, count)
        log_probs, _ = self._network.distribution.log_prob_and_entropy(outputs[:count], actions)
        values, next_values = values[:count], values[rollout.num_envs :].clone()
        if rollout.final_places is not None:
            next_values.index_copy_(0, rollout.final_places, self._assess(rollout.finals, count)[1])
        advantages = estimate_advantages(
            self._rewards(rollout.rewards) * self.reward_scale,
            values.view_as(rollout.rewards),
            next_values.view_as(rollout.rewards),
            rollout.terminated,
            rollout.ended,
            self.gamma,
            self.gae_lambda,
        ).flatten()
        is_real = rollout.is_real.flatten().float()
        return _Samples(observations, actions, log_probs, advantages, advantages + values, is_real)

    def _assess(self, observations: list[Tensor], count: int) -> list[Tensor]:
        # About a minibatch at a time, since that is what the user has made fit in memory.
        size = max(math.ceil(count / self.minibatches), 256)
        pieces = zip(*(leaf.split(size) for leaf in observations), strict=True)
        assessed = [self._network.forward(self._observations.forward(each)) for each in pieces]
        return [torch.cat(column) for column in zip(*assessed, strict=True)]

    def _update(self, batch: _Samples, ranks: Ranks | None = None) -> Tensor:
        loss, parts = self._compiled(self._loss)(batch)
        self._optimisers["network"].minimise(loss, ranks)
        return parts

    def _loss(self, batch: _Samples) -> tuple[Tensor, Tensor]:
        shares = batch.is_real / batch.is_real.sum().clamp_min(1)
        advantages = batch.advantages - batch.advantages.dot(shares)
        advantages = advantages / (advantages.square().dot(shares).sqrt() + 1e-8)

        outputs, values = self._network.forward(self._observations.forward(batch.observations))
        log_probs, entropy = self._network.distribution.log_prob_and_entropy(outputs, batch.actions)
        ratios = (log_probs - batch.log_probs).exp()
        clipped = ratios.clamp(1 - self.clip_range, 1 + self.clip_range)
        policy_loss = -torch.minimum(ratios * advantages, clipped * advantages).dot(shares)
        value_loss = (values - batch.returns).square().dot(shares)
        entropy = (entropy * shares).sum()
        loss = policy_loss.add(value_loss, alpha=self.value_weight).sub(
            entropy, alpha=self.entropy_weight
        )
        return loss, torch.stack([policy_loss.detach(), value_loss.detach(), entropy.detach()])


class _ActorCritic(nn.Module):
    def __init__(self, encoders: list[Encoder], outputs: int, is_discrete: bool) -> None:
        super().__init__()
        self.actor = Head(encoders[0], outputs)
        self.critic_encoder = encoders[1] if len(encoders) > 1 else None
        self.critic = nn.Linear(encoders[-1].outputs, 1)
        self.distribution = Distribution(outputs, is_discrete)
        # A small last layer starts the policy off close to uniform.
        last_gains: dict[nn.Module, float] = {self.actor.last: 0.01, self.critic: 1.0}
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                nn.init.orthogonal_(layer.weight, last_gains.get(layer, math.sqrt(2)))
                nn.init.zeros_(layer.bias)

    def forward(self, features: Features) -> tuple[Tensor, Tensor]:
        encoded = self.actor.encoder.forward(features)
        judged = encoded if self.critic_encoder is None else self.critic_encoder.forward(features)
        return self.actor.last(encoded), self.critic(judged).squeeze(-1)


class _PPOTraining(Training[PPO]):
    def __init__(self, agent: PPO, groups: list[Envs], steps: int, ranks: Ranks) -> None:
        if not groups:
            raise ValueError("fit_online needs at least one vector env.")
        super().__init__(agent, steps, groups, ranks)
        tree, length = agent._observations.tree, agent.rollout_length
        self._rollout = Rollout(groups, tree, length, agent._device)
        self.returns = self._rollout.returns
        self._act, self._update = self.graphed(agent._act), self.graphed(agent._update)
        if ranks.count > 1:
            self._update = functools.partial(agent._update, ranks=ranks)

    def reset_envs(self, seed: int) -> None:
        self._rollout.reset(seed + self.ranks.rank * self._rollout.num_envs)

    def advance(self) -> Tensor:
        agent, rollout = self.agent, self._rollout
        noise = self.noise(rollout.length, rollout.num_envs, agent._actions.size)
        rollout.collect(self._act, noise, self.stopwatch)
        agent._set_learning_rate(self.done / self.total)
        losses = self.learn(agent._samples_of(rollout, self.ranks))
        steps = rollout.length * rollout.num_envs * self.ranks.count
        self.done += steps
        agent.steps += steps
        return self.ranks.average(losses)

    def learn(self, samples: _Samples) -> Tensor:
        agent, count, losses = self.agent, len(samples.actions), []
        for _ in range(agent.epochs):
            order = torch.randperm(count, generator=self.generator, device=agent._device)
            for chosen in order.tensor_split(min(agent.minibatches, count)):
                observations = [leaf.index_select(0, chosen) for leaf in samples.observations]
                others = [column.index_select(0, chosen) for column in samples[1:]]
                losses.append(self._update(_Samples(observations, *others)))
                agent.updates += 1
        return torch.stack(losses).mean(0)

    def state(self) -> dict[str, NDArray[Any]]:
        return self._rollout.state()

    def restore(self, folder: Path, state: dict[str, NDArray[Any]] | None) -> None:
        if state is not None:
            self._rollout.restore(state)
