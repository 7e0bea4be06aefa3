"""Implicit Q-learning (Kostrikov and others, 2022), which values only actions that the data has."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from envbatch.learn._agent import target_of
from envbatch.learn._algorithms.off_policy import OffPolicy
from envbatch.learn._algorithms.offline import Transitions
from envbatch.learn._networks.heads import Critics, Distribution, Head
from envbatch.learn._networks.spaces import Features


@dataclass(kw_only=True, eq=False)
class IQL(OffPolicy):
    """Implicit Q-learning, which learns offline, with discrete or continuous actions.

    It values only the data's own actions, and imitates those that did better than usual. It takes
    the keywords of `Agent`, and these.

    Args:
        batch_size: How many transitions each update learns from.
        q_function: "mean" learns each action's expected return, and "quantile" its distribution.
        n_step: How many steps of real rewards a target adds up before it uses an estimate.
        capacity: How many steps the replay of online training holds.
        prioritized: Whether the replay prefers the steps whose errors were large.
        warmup_steps: How many steps a new agent plays at random before it starts to learn.
        updates_per_step: How many updates it makes for each env step.
        critics: How many critics, which value actions, it learns.
        target_rate: What share of the way each target network moves to its critic in an update.
        expectile: At 0.5 a state is worth its average action, and towards 1 its best.
        advantage_weight: How strongly the better actions are preferred.
        max_weight: The most weight that one action can get.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import IQL
        >>> envs = envbatch.make_vec("Pendulum-v1", 4)
        >>> replay, driver = envbatch.replay.Replay(envs, 200), envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: envs.action_space.sample(), steps=100)
        >>> IQL(batch_size=16).fit(replay, steps=2).updates
        2
    """

    NAME = "iql"
    _LOSSES = ("value_loss", "critic_loss", "actor_loss")

    critics: int = 2
    target_rate: float = 0.005
    expectile: float = 0.7
    advantage_weight: float = 3.0
    max_weight: float = 100.0

    def _make_networks(self) -> dict[str, nn.Module]:
        self._q_function = self._new_q_function()
        self._actor = Head(self._new_encoder(), self._actions.size)
        self._distribution = Distribution(self._actions.size, self._actions.is_discrete)
        self._state_value = Head(self._new_encoder(), 1)
        self._critics = self._new_critics(self.critics, self._q_function.atoms)
        self._target_critics: Critics = target_of(self._critics)
        return {
            "actor": nn.ModuleList([self._actor, self._distribution]),
            "value": self._state_value,
            "critics": self._critics,
            "target_critics": self._target_critics,
        }

    def _greedy(self, features: Features) -> Tensor:
        return self._distribution.mode(self._actor.forward(features))

    def _explore(self, features: Features, noise: Tensor) -> Tensor:
        return self._distribution.sample(self._actor.forward(features), noise)

    def _value(self, features: Features, actions: Tensor | None) -> Tensor:
        if actions is None:
            return self._state_value.forward(features)[:, 0]
        return self._critics.forward(features, actions).mean((0, 2))

    def _learn(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        value_loss, advantages = self._compiled(self._value_loss)(batch)
        self._optimisers["value"].minimise(value_loss)
        actor_loss = self._compiled(self._actor_loss)(batch, advantages)
        self._optimisers["actor"].minimise(actor_loss)
        critic_loss, errors = self._compiled(self._critic_loss)(batch)
        self._optimisers["critics"].minimise(critic_loss)
        self._update_target("critics", self.target_rate)
        return torch.stack([value_loss, critic_loss, actor_loss]).detach(), errors

    def _value_loss(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            taken = self._target_critics.least(batch.features, batch.actions).mean(-1)
        advantages = taken - self._state_value.forward(batch.features)[:, 0]
        tilt = (self.expectile - (advantages < 0).float()).abs()
        return (tilt * advantages.square() * batch.weights).mean(), advantages.detach()

    def _actor_loss(self, batch: Transitions, advantages: Tensor) -> Tensor:
        outputs = self._actor.forward(batch.features)
        log_probs, _ = self._distribution.log_prob_and_entropy(outputs, batch.actions)
        weights = (self.advantage_weight * advantages).exp().clamp_max(self.max_weight)
        return -(weights * log_probs * batch.weights).mean()

    def _critic_loss(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            following = self._state_value.forward(batch.next_features)
            targets = batch.rewards[:, None] + batch.discounts[:, None] * following
        atoms = self._critics.forward(batch.features, batch.actions)
        losses = torch.stack(
            [self._q_function.loss(each, targets.expand_as(each)) for each in atoms]
        )
        return (losses * batch.weights).mean(), targets[:, 0] - atoms.detach().mean((0, 2))
