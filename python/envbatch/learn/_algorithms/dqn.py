"""Deep Q-learning (Mnih and others, 2015), by default double (van Hasselt and others, 2016)."""

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from envbatch.learn._agent import target_of
from envbatch.learn._algorithms.off_policy import OffPolicy
from envbatch.learn._algorithms.offline import Transitions
from envbatch.learn._networks.heads import DiscreteQ, atoms_of
from envbatch.learn._networks.spaces import Features


@dataclass(kw_only=True, eq=False)
class DQN(OffPolicy):
    """Deep Q-learning, for discrete actions. It learns online from a replay, or offline.

    It learns the value of each action, and plays the best one but for a share epsilon of random
    ones. It takes the keywords of `Agent`, and these.

    Args:
        batch_size: How many transitions each update learns from.
        q_function: "mean" learns each action's expected return, and "quantile" its distribution.
        n_step: How many steps of real rewards a target adds up before it uses an estimate.
        capacity: How many steps the replay of online training holds.
        prioritized: Whether the replay prefers the steps whose errors were large.
        warmup_steps: How many steps a new agent plays at random before it starts to learn.
        updates_per_step: How many updates it makes for each env step.
        double: Whether the newest network chooses the action that the target network values.
        duelling: Whether values are split into that of the state and each action's advantage.
        target_period: After how many updates the target network copies the newest one.
        first_epsilon: How often it acts at random at the start.
        last_epsilon: How often it acts at random in the end.
        exploring_share: Over what share of the steps epsilon falls from the first to the last.
        masked: Whether it keeps to the actions that the envs' action masks allow.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import DQN
        >>> agent = DQN(warmup_steps=32).fit_online(envbatch.make_vec("Acrobot-v1", 4), 64)
        >>> agent.updates, len(agent.replay)
        (2, 64)
    """

    NAME = "dqn"
    _LOSSES = ("q_loss", "q_value")
    _TAKES_MASKS = True

    max_gradient_norm: float | None = 10.0
    batch_size: int = 128
    n_step: int = 3
    updates_per_step: float = 0.0625
    double: bool = True
    duelling: bool = True
    target_period: int = 100
    first_epsilon: float = 1.0
    last_epsilon: float = 0.05
    exploring_share: float = 0.2
    masked: bool = False

    def _make_networks(self) -> dict[str, nn.Module]:
        self._require_actions(discrete=True, otherwise="SAC, or offline CQL")
        self._q_function = self._new_q_function()
        self._q = DiscreteQ(
            self._new_encoder(), self._actions.size, self._q_function.atoms, self.duelling
        )
        self._target_q: DiscreteQ = target_of(self._q)
        return {"q": self._q, "target_q": self._target_q}

    def _greedy(self, features: Features) -> Tensor:
        return _best(self._q.forward(features), None)

    def _decide(
        self, features: Features, state: Tensor | None, mask: Tensor | None
    ) -> tuple[Tensor, None]:
        return _best(self._q.forward(features), mask), None

    def _judge(
        self, features: Features, actions: Tensor | None, state: Tensor | None, mask: Tensor | None
    ) -> Tensor:
        if self.masked and actions is None and mask is None:
            warnings.warn(
                "This agent learnt with action masks, and without action_mask it may give the "
                "value of an action that it knows nothing of.",
                stacklevel=3,
            )
        atoms = self._q.forward(features)
        return atoms_of(atoms, _best(atoms, mask) if actions is None else actions).mean(-1)

    def _is_masked(self) -> bool:
        return self.masked

    def _epsilon(self, share_done: float, is_new: bool) -> float:
        # An agent that has already learnt does not go back to acting at random.
        left = (
            max(0, 1 - share_done / self.exploring_share) if is_new and self.exploring_share else 0
        )
        return self.last_epsilon + left * (self.first_epsilon - self.last_epsilon)

    def _learn(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        loss, values, errors = self._compiled(self._loss)(batch)
        self._optimisers["q"].minimise(loss)
        return torch.stack([loss.detach(), values.mean()]), errors

    def _loss(self, batch: Transitions) -> tuple[Tensor, Tensor, Tensor]:
        with torch.no_grad():
            following = self._target_q.forward(batch.next_features)
            chooser = self._q.forward(batch.next_features) if self.double else following
            best = atoms_of(following, _best(chooser, batch.next_masks))
            targets = batch.rewards[:, None] + batch.discounts[:, None] * best
        every_action = self._q.forward(batch.features)
        atoms = atoms_of(every_action, batch.actions)
        losses = self._with_penalty(self._q_function.loss(atoms, targets), every_action, atoms)
        values = atoms.detach().mean(-1)
        return (losses * batch.weights).mean(), values, targets.mean(-1) - values

    def _with_penalty(self, losses: Tensor, every_action: Tensor, taken: Tensor) -> Tensor:
        return losses

    def _after_update(self) -> None:
        if self.updates % self.target_period == 0:
            self._update_target("q", 1.0)


def _best(atoms: Tensor, mask: Tensor | None) -> Tensor:
    values = atoms.mean(-1)
    return (values if mask is None else torch.where(mask, values, -torch.inf)).argmax(-1)
