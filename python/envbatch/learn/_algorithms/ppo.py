"""Proximal policy optimisation (Schulman and others, 2017)."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from envbatch._families.learner_defaults import PPO_FOR_IMAGES
from envbatch._support.inputs import true_or_false
from envbatch._support.trees import map_leaves
from envbatch._vector.contract import Envs
from envbatch.learn._algorithms.model_free import ModelFree
from envbatch.learn._networks.actor_critic import ActorCritic, Assessment, RecurrentActorCritic
from envbatch.learn._networks.choices import Choices, only_allowed
from envbatch.learn._networks.heads import Distribution
from envbatch.learn._networks.memory import KINDS, Memory, Past
from envbatch.learn._networks.spaces import Features, learns
from envbatch.learn._ranks import Ranks
from envbatch.learn._training.loop import OnUpdate, train
from envbatch.learn._training.rollout import Rollout, estimate_advantages
from envbatch.learn._training.run import RunLike
from envbatch.learn._training.training import Training

_ActorCritic = ActorCritic  # stored pickles have this name


class _Samples(NamedTuple):
    observations: list[Tensor]
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    # 0 where a next-step env ignored the action and reset. Leaving those out would make the host
    # wait for the device to count them.
    is_real: Tensor
    masks: Tensor | None
    past: Past | None


@dataclass(kw_only=True, eq=False)
class PPO(ModelFree):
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
        memory: "lstm" or "gru" lets it remember what it has seen in an episode.
        memory_size: The width of that recurrent layer.
        masked: Whether it keeps to the actions that the envs' action masks allow.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import PPO
        >>> PPO(rollout_length=8).fit_online(envbatch.make_vec("CartPole-v1", 4), 64).steps
        64
    """

    NAME = "ppo"
    _LOSSES = ("policy_loss", "value_loss", "entropy")
    _ACTIVATION, _ADAM_EPSILON = "tanh", 1e-5
    _TAKES_SEVERAL_CHOICES = _TAKES_MASKS = True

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
    memory: str | None = field(default="none", metadata={"choices": KINDS})
    memory_size: int = 64
    masked: bool = False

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
        actions, encoder = self._actions, self._new_encoder()
        distribution: Distribution | Choices
        if actions.has_several_choices:
            distribution = Choices(actions.counts)
        else:
            distribution = Distribution(actions.size, actions.is_discrete)
            nn.init.constant_(distribution.log_std, math.log(self.initial_deviation))
        self._network: ActorCritic | RecurrentActorCritic
        if self.memory != "none":
            memory = Memory(str(self.memory), encoder.outputs, self.memory_size)
            self._network = RecurrentActorCritic(encoder, memory, actions.size, distribution)
        else:
            # Images cost too much to be read twice, so then the actor and the critic share them.
            for_critic = [self._new_encoder()] if len(self._observations.shapes) == 1 else []
            self._network = ActorCritic([encoder, *for_critic], actions.size, distribution)
        return {"network": self._network}

    def _state_size(self) -> int:
        return (
            self._network.memory.state_size
            if isinstance(self._network, RecurrentActorCritic)
            else 0
        )

    def _is_masked(self) -> bool:
        return self.masked

    def _decide(
        self, features: Features, state: Tensor | None, mask: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        outputs, state = self._network.act(features, state)
        return self._network.distribution.mode(only_allowed(outputs, mask)), state

    def _judge(
        self, features: Features, actions: Tensor | None, state: Tensor | None, mask: Tensor | None
    ) -> Tensor:
        if actions is not None:
            raise TypeError("PPO learns the values of states, so predict_value takes no actions.")
        return self._network.forward(features, _going_on(state))[1] / (self.reward_scale or 1)

    def _act(
        self, observations: list[Tensor], noise: Tensor, mask: Tensor | None, past: Past | None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        state = None if past is None else past.state * ~past.starts[:, None]
        outputs, state = self._network.act(self._observations.forward(observations), state)
        actions = self._network.distribution.sample(only_allowed(outputs, mask), noise)
        return actions, self._actions.decode(actions), state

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

        past = rollout.past()
        masks = None if rollout.masks is None else rollout.masks.flatten(0, 1)[:count]
        outputs, values, states = self._assess(every, count, past)
        outputs = only_allowed(outputs[:count], masks)
        log_probs, _ = self._network.distribution.log_prob_and_entropy(outputs, actions)
        values, next_values = values[:count], values[rollout.num_envs :].clone()
        if (places := rollout.final_places) is not None:
            before = _going_on(None if states is None else states.index_select(0, places))
            next_values.index_copy_(0, places, self._assess(rollout.finals, count, before)[1])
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
        columns = actions, log_probs, advantages, advantages + values, is_real
        return _Samples(observations, *columns, masks, past)

    def _assess(self, observations: list[Tensor], count: int, past: Past | None) -> Assessment:
        # About a minibatch at a time, since that is what the user has made fit in memory.
        size = max(math.ceil(count / self.minibatches), 256)
        if past is not None:
            size += -size % len(past.state)
        pieces: list[Assessment] = []
        for start in range(0, len(observations[0]), size):
            rows, own = slice(start, start + size), None
            if past is not None:
                states = pieces[-1][2] if pieces else past.state
                assert states is not None
                own = Past(states[-len(past.state) :], past.starts[rows])
            features = self._observations.forward([leaf[rows] for leaf in observations])
            pieces.append(self._network.forward(features, own))
        return map_leaves(lambda *parts: torch.cat(parts), *pieces)  # type: ignore[no-any-return]

    def _update(self, batch: _Samples, ranks: Ranks | None = None) -> Tensor:
        loss, parts = self._compiled(self._loss)(batch)
        self._optimisers["network"].minimise(loss, ranks)
        return parts

    def _loss(self, batch: _Samples) -> tuple[Tensor, Tensor]:
        shares = batch.is_real / batch.is_real.sum().clamp_min(1)
        advantages = batch.advantages - batch.advantages.dot(shares)
        advantages = advantages / (advantages.square().dot(shares).sqrt() + 1e-8)

        features = self._observations.forward(batch.observations)
        outputs, values, _ = self._network.forward(features, batch.past)
        outputs = only_allowed(outputs, batch.masks)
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


def _going_on(state: Tensor | None) -> Past | None:
    """For one more row of each env, in the same episode."""
    return None if state is None else Past(state, state.new_zeros(len(state), dtype=torch.bool))


class _PPOTraining(Training[PPO]):
    def __init__(self, agent: PPO, groups: list[Envs], steps: int, ranks: Ranks) -> None:
        if not groups:
            raise ValueError("fit_online needs at least one vector env.")
        super().__init__(agent, steps, groups, ranks)
        tree, length = agent._observations.tree, agent.rollout_length
        counts = agent._actions.counts if agent.masked else []
        self._rollout = Rollout(groups, tree, length, agent._device, counts, agent._state_size())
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
        losses = []
        for _ in range(self.agent.epochs):
            for batch in self._minibatches(samples):
                losses.append(self._update(batch))
                self.agent.updates += 1
        return torch.stack(losses).mean(0)

    def _minibatches(self, samples: _Samples) -> Iterator[_Samples]:
        """Of single steps, or with a memory of the whole rollouts of some envs."""
        agent, past, steps = self.agent, samples.past, len(samples.actions)
        count = steps if past is None else len(past.state)
        order = torch.randperm(count, generator=self.generator, device=agent._device)
        for chosen in order.tensor_split(min(agent.minibatches, count)):
            rows, own = chosen, None
            if past is not None:
                rows = torch.arange(0, steps, count, device=agent._device)[:, None] + chosen
                rows = rows.flatten()
                own = Past(past.state.index_select(0, chosen), past.starts.index_select(0, rows))
            observations = [leaf.index_select(0, rows) for leaf in samples.observations]
            others: list[Any] = [
                None if column is None else column.index_select(0, rows) for column in samples[1:-1]
            ]
            yield _Samples._make([observations, *others, own])

    def state(self) -> dict[str, NDArray[Any]]:
        return self._rollout.state()

    def restore(self, folder: Path, state: dict[str, NDArray[Any]] | None) -> None:
        if state is not None:
            self._rollout.restore(state)
