"""Soft actor-critic, with a learnt temperature (Haarnoja and others, 2018)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from envbatch.learn._agent import target_of
from envbatch.learn._algorithms.off_policy import OffPolicy
from envbatch.learn._algorithms.offline import Transitions
from envbatch.learn._networks.heads import Critics, Head, squashed_sample
from envbatch.learn._networks.spaces import Features


@dataclass(kw_only=True, eq=False)
class SAC(OffPolicy):
    """Soft actor-critic, for continuous actions. It learns online from a replay, or offline.

    An actor chooses actions, and critics learn their values. The actor is also rewarded for staying
    random, by a learnt weight called the temperature. It takes the keywords of `Agent`, and these.

    Args:
        batch_size: How many transitions each update learns from.
        q_function: "mean" learns each action's expected return, and "quantile" its distribution.
        n_step: How many steps of real rewards a target adds up before it uses an estimate.
        capacity: How many steps the replay of online training holds.
        prioritized: Whether the replay prefers the steps whose errors were large.
        warmup_steps: How many steps a new agent plays at random before it starts to learn.
        updates_per_step: How many updates it makes for each env step.
        critics: How many critics it learns. Targets use the one that expects least.
        target_rate: What share of the way each target network moves to its critic in an update.
        first_temperature: The temperature at the start.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import SAC
        >>> agent = SAC(warmup_steps=32).fit_online(envbatch.make_vec("Pendulum-v1", 4), 36)
        >>> agent.predict([1.0, 0.0, 0.0]).shape
        (1,)
    """

    NAME = "sac"
    _LOSSES = ("critic_loss", "actor_loss", "temperature")

    anneal: bool = False
    critics: int = 2
    target_rate: float = 0.005
    first_temperature: float = 1.0

    def _make_networks(self) -> dict[str, nn.Module]:
        self._require_actions(discrete=False, otherwise="DQN, or offline DiscreteCQL")
        self._q_function = self._new_q_function()
        self._actor = Head(self._new_encoder(), 2 * self._actions.size)
        self._critics = self._new_critics(self.critics, self._q_function.atoms)
        self._target_critics: Critics = target_of(self._critics)
        self._log_temperature = nn.ParameterList(
            [torch.tensor(math.log(self.first_temperature + 1e-20))]
        )
        return {
            "actor": self._actor,
            "critics": self._critics,
            "target_critics": self._target_critics,
            "temperature": self._log_temperature,
        }

    def _greedy(self, features: Features) -> Tensor:
        return self._actions.from_unit(self._actor.forward(features).chunk(2, -1)[0].tanh())

    def _explore(self, features: Features, noise: Tensor) -> Tensor:
        return self._sample(features, noise)[0]

    def _value(self, features: Features, actions: Tensor | None) -> Tensor:
        return self._critics.forward(
            features, self._greedy(features) if actions is None else actions
        ).mean((0, 2))

    def _sample(self, features: Features, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Log densities are of actions from -1 to 1, so the entropy's target suits any bounds."""
        units, log_probs = squashed_sample(self._actor.forward(features), noise)
        return self._actions.from_unit(units), log_probs

    def _noise_draws(self) -> int:
        return 2

    def _learn(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        temperature = self._log_temperature[0].detach().exp()
        critic_loss, errors = self._compiled(self._critic_loss)(batch, temperature)
        self._optimisers["critics"].minimise(critic_loss)
        actor_loss, entropy = self._compiled(self._actor_loss)(batch, temperature)
        self._optimisers["actor"].minimise(actor_loss)
        # The temperature falls while the entropy is above minus one for each action.
        self._optimisers["temperature"].minimise(
            self._log_temperature[0] * (entropy + self._actions.size)
        )
        self._update_target("critics", self.target_rate)
        return torch.stack([critic_loss.detach(), actor_loss.detach(), temperature]), errors

    def _critic_loss(self, batch: Transitions, temperature: Tensor) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            actions, log_probs = self._sample(batch.next_features, batch.noise[0])
            following = self._target_critics.least(batch.next_features, actions)
            bonus = self._entropy_bonus(temperature, log_probs)
            targets = batch.rewards[:, None] + batch.discounts[:, None] * (
                following + bonus[:, None]
            )
        atoms = self._critics.forward(batch.features, batch.actions)
        losses = torch.stack([self._q_function.loss(each, targets) for each in atoms])
        losses = self._with_penalty(losses, batch, atoms.mean(-1))
        return (losses * batch.weights).mean(), targets.mean(-1) - atoms.detach().mean((0, 2))

    def _actor_loss(self, batch: Transitions, temperature: Tensor) -> tuple[Tensor, Tensor]:
        actions, log_probs = self._sample(batch.features, batch.noise[1])
        values = self._critics.forward(batch.features, actions).mean(-1).amin(0)
        return (temperature * log_probs - values).mean(), -log_probs.detach().mean()

    def _entropy_bonus(self, temperature: Tensor, log_probs: Tensor) -> Tensor:
        return -temperature * log_probs

    def _with_penalty(self, losses: Tensor, batch: Transitions, values: Tensor) -> Tensor:
        return losses
