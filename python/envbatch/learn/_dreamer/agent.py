"""DreamerV3 (Hafner and others, "Mastering diverse control tasks through world models", 2025)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from envbatch._support.inputs import as_array, real_number, whole_number
from envbatch._vector.contract import Envs
from envbatch.learn._agent import Agent, target_of
from envbatch.learn._dreamer.actor import ChoosingActor, SteeringActor
from envbatch.learn._dreamer.frames import Frames
from envbatch.learn._dreamer.returns import ReturnScale, lambda_returns
from envbatch.learn._dreamer.senses import Embedder
from envbatch.learn._dreamer.sizes import SIZES
from envbatch.learn._dreamer.state_space import State
from envbatch.learn._dreamer.training import DreamerTraining
from envbatch.learn._dreamer.two_hot import TwoHotHead
from envbatch.learn._dreamer.world import WorldModel
from envbatch.learn._networks.heads import Encoder
from envbatch.learn._networks.optimiser import LaProp, minimise_together
from envbatch.learn._networks.parts import make_part, name_of
from envbatch.learn._networks.spaces import Features
from envbatch.learn._training.loop import OnUpdate, train
from envbatch.learn._training.run import RunLike

# The paper has 1e-20, whose square is too small for float32.
_EPSILON = 1e-15


@dataclass(kw_only=True, eq=False)
class Dreamer(Agent):
    """DreamerV3, which learns online with any of the learner's observations and actions.

    It learns a model of the env from a replay, and learns to act in episodes that the model
    imagines. It has a memory, so give `predict` its state. It takes the keywords of `Agent`, and
    these. By default its size chooses `hidden_sizes`, `conv_channels` and `learning_rate`.

    Args:
        size: About how many parameters it has: "1m", "12m", "25m", "50m", "100m", "200m" or "400m".
        batch_size: How many sequences each update learns from.
        sequence_length: How many steps each of those has.
        train_ratio: How many steps it replays for each one that it plays.
        capacity: How many steps the replay holds.
        warmup_steps: How many steps it plays before it starts to learn.
        warmup_updates: Over how many updates the learning rate rises from 0.
        actor_rate_share: The actor's learning rate, as a share of the other networks'.
        horizon: How many steps it imagines from a replayed one.
        imagine_every: How many replayed steps apart those that it imagines from are.
        return_lambda: How far ahead a return looks, from 0 (one step) to 1 (the whole horizon).
        entropy_weight: How much an uncertain policy is rewarded, which keeps it exploring.
        observation_weight: The weight of the observations in the world model's loss.
        free_nats: How much of each observation may surprise the model without a penalty.
        replay_value_weight: The weight of the critic's loss on replayed steps.
        target_rate: What share of the way the slow critic moves to the critic in an update.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import Dreamer
        >>> envs = envbatch.make_vec("CartPole-v1", 2)
        >>> agent = Dreamer(batch_size=2, sequence_length=4, train_ratio=1, warmup_steps=8)
        >>> observations, info = agent.fit_online(envs, 16).make_envs(3).reset(seed=0)
        >>> actions, state = agent.predict(observations, None)
        >>> actions.shape, len(state)
        ((3,), 3)
    """

    NAME = "dreamer"
    _LOSSES = (
        *("observation_loss", "reward_loss", "discount_loss", "latent_loss"),
        *("actor_loss", "critic_loss", "entropy", "imagined_return"),
    )
    _TAKES_SEVERAL_CHOICES = True

    hidden_sizes: Sequence[int] = ()
    conv_channels: Sequence[int] = ()
    gamma: float = 0.997
    learning_rate: float | None = None  # type: ignore[assignment]
    anneal: bool = False
    size: str = field(default="1m", metadata={"choices": tuple(SIZES)})
    batch_size: int = 16
    sequence_length: int = 16
    train_ratio: float = 6.0
    capacity: int = 1_000_000
    warmup_steps: int = 1000
    warmup_updates: int = 50
    actor_rate_share: float = 0.1
    horizon: int = 15
    imagine_every: int = 4
    return_lambda: float = 0.95
    entropy_weight: float = 3e-4
    observation_weight: float = 1.0
    free_nats: float = 1.0
    replay_value_weight: float = 0.3
    target_rate: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("sequence_length", self.sequence_length, 2)
        real_number("train_ratio", self.train_ratio, 1e-9)

    def fit_online(
        self, envs: Envs, steps: int, *, on_update: OnUpdate = None, run: RunLike = None
    ) -> "Dreamer":
        """Reset the envs and train for `steps` env steps, with a new replay, `agent.replay`."""
        train(DreamerTraining(self, steps, envs), on_update, run)
        return self

    def imagine(self, observations: Any, actions: Any) -> Any:
        """The observations that it expects in an episode, having seen only the first few.

        `actions` are all those of the episode so far. The result has one more row than they do:
        first what it makes of the observations that it was given, and then what it imagines.
        """
        seen, batch_shape = self._features_of(observations)
        steps = len(np.atleast_1d(as_array(actions)))
        if len(batch_shape) != 1 or not 1 <= batch_shape[0] <= steps + 1:
            raise ValueError(
                f"With {steps} actions, imagine takes a sequence of 1 to {steps + 1} observations, "
                f"not a batch of shape {batch_shape}."
            )
        space, [known] = self._world.space, batch_shape
        with torch.no_grad():
            taken = self._as_inputs(*self._upload([self._actions.checked(actions, (steps,))]))
            # No action leads to the first observation.
            taken = torch.cat([taken.new_zeros(1, taken.shape[1]), taken])[:, None]
            blank = State(*(taken.new_zeros(1, size) for size in space.sizes))
            embeddings = self._world.encoder.forward(seen)[:, None]
            states, _ = space.observe(
                blank, taken[:known], embeddings, taken.new_ones(known, 1), None
            )
            rows, state = [states.features()[:, 0]], State(*(part[-1] for part in states))
            for action in taken[known:]:
                rows.append((state := space.imagine(state, action, None)).features())
            return self._observations.reverse(self._world.decoder.forward(torch.cat(rows)))

    def _make_networks(self) -> dict[str, nn.Module]:
        size, actions, seen = SIZES[self.size], self._actions, self._observations
        widths, channels = (
            self.hidden_sizes or [size.width] * 3,
            self.conv_channels or size.channels,
        )
        if name_of(self.encoder) == "auto":
            inner: nn.Module = Embedder(seen, widths, channels)
        else:
            inner = make_part("encoder", self.encoder, seen.shapes, widths)
        encoder = Encoder(inner, seen.shapes, self.bf16)
        self._world = WorldModel(encoder, seen, actions.size, size, widths, channels)
        features = self._world.feature_size
        self._actor: ChoosingActor | SteeringActor
        if actions.is_continuous:
            self._actor = SteeringActor(features, widths, actions.size)
        else:
            self._actor = ChoosingActor(features, widths, actions.counts)
        self._scale = ReturnScale()
        self._critic = TwoHotHead(features, widths)
        self._slow_critic: TwoHotHead = target_of(self._critic)
        return {
            "world": self._world,
            "actor": nn.ModuleList([self._actor, self._scale]),
            "critic": self._critic,
            "target_critic": self._slow_critic,
        }

    def _new_optimiser(self, network: nn.Module, weights: Tensor) -> LaProp:
        return LaProp(network, weights, _EPSILON, self.max_gradient_norm)

    def _full_learning_rate(self, network: str) -> float:
        rate = SIZES[self.size].learning_rate if self.learning_rate is None else self.learning_rate
        rate *= self.actor_rate_share if network == "actor" else 1
        return rate * min((self.updates + 1) / max(self.warmup_updates, 1), 1)

    # Acting. The agent's state is the world model's, and then the action that it took there.

    def _state_size(self) -> int:
        return self._world.feature_size + self._actions.size

    def _decide(
        self, features: Features, state: Tensor | None, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        return self._choose(self._perceive(features, state, None), None)

    def _judge(
        self, features: Features, actions: Tensor | None, state: Tensor | None, mask: Tensor | None
    ) -> Tensor:
        if actions is not None:
            raise TypeError(
                "Dreamer learns the values of states, so predict_value takes no actions."
            )
        return self._critic.expected(self._perceive(features, state, None))

    def _after_taking(self, state: NDArray[np.float32], actions: Any) -> NDArray[np.float32]:
        taken = self._as_inputs(*self._upload([actions])).cpu().numpy()
        return np.concatenate([state[:, : self._world.feature_size], taken], 1)

    @torch.no_grad()
    def _act(
        self, observations: list[Tensor], state: Tensor, latent_noise: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        features = self._perceive(self._observations.forward(observations), state, latent_noise)
        actions, state = self._choose(features, noise)
        return self._actions.decode(actions), state

    def _perceive(self, seen: Features, state: Tensor | None, noise: Tensor | None) -> Tensor:
        assert state is not None
        space = self._world.space
        *before, actions = state.split([*space.sizes, self._actions.size], 1)
        embeddings, keeps = self._world.encoder.forward(seen)[None], state.new_ones(1, len(state))
        return space.observe(State(*before), actions[None], embeddings, keeps, noise)[0].features()[
            0
        ]

    def _choose(self, features: Tensor, noise: Tensor | None) -> tuple[Tensor, Tensor]:
        draws = self._actor.forward(features, noise)
        inputs = self._inputs_for(draws)
        actions = inputs if self._actions.is_continuous else draws
        state = torch.cat([features, inputs], 1)
        return actions[:, 0] if self._actions.is_discrete else actions, state

    def _inputs_for(self, draws: Tensor) -> Tensor:
        """The actor's draws as the world model takes them: one-hot, or scaled and in bounds."""
        if isinstance(self._actor, ChoosingActor):
            return self._actor.choices.one_hot(draws)
        return self._actions.from_unit(draws.clamp(-1, 1))

    def _as_inputs(self, actions: Tensor) -> Tensor:
        """The same for a batch of the env's actions."""
        encoded = self._actions.encode(actions)
        if self._actions.is_continuous:
            return encoded
        return self._inputs_for(encoded.reshape(-1, len(self._actions.counts)))

    # Learning.

    def _update(
        self, frames: Frames, noise: tuple[Tensor, Tensor, Tensor]
    ) -> tuple[Tensor, Tensor]:
        loss, parts, states = self._compiled(self._loss)(frames, *noise)
        minimise_together(loss, list(self._optimisers.values()))
        self._update_target("critic", self.target_rate)
        return parts, states

    def _loss(
        self, frames: Frames, seen_noise: Tensor, dreamt_noise: Tensor, action_noise: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        shape = frames.is_first.shape
        seen = self._observations.forward([leaf.flatten(0, 1) for leaf in frames.observations])
        actions = self._as_inputs(frames.actions.flatten(0, 1)).unflatten(0, shape)
        rewards = self._rewards(frames.rewards) * ~frames.is_first
        world_parts, states = self._world.losses(
            frames, seen, actions, rewards, seen_noise, self.gamma, self.free_nats
        )
        world_loss = self.observation_weight * world_parts[0] + world_parts[1:].sum()
        starts = states.detach()[:: self.imagine_every].flatten(0, 1)
        dreams, draws = self._dream(starts, dreamt_noise, action_noise)

        with torch.no_grad():
            discounts = self._world.discount(dreams)[..., 0].sigmoid()
            # How likely the episode is to have lasted, discounted.
            weights = discounts[:-1].cumprod(0)
            earned, slow = (
                self._world.reward.expected(dreams[1:]),
                self._slow_critic.expected(dreams[:-1]),
            )
            last_values = self._critic.expected(dreams[-1:])
        value_logs = self._critic.forward(dreams[:-1])
        values = torch.cat([self._critic.mean(value_logs), last_values])
        trust = torch.full_like(earned, self.return_lambda)
        returns = lambda_returns(earned, discounts[1:], values[1:], trust)

        advantages = (returns - values[:-1]) / self._scale.forward(returns)
        log_probs, entropy = self._actor.log_prob_and_entropy(dreams[:-1], draws)
        actor_loss = -(weights * (log_probs * advantages + self.entropy_weight * entropy)).mean()
        # The pull to the slow critic steadies it, while the returns use its newest values.
        critic_loss = (weights * self._critic.loss(value_logs, returns, slow)).mean()
        critic_loss = critic_loss + self.replay_value_weight * self._replay_value_loss(
            frames, states, rewards, returns[0].view(-1, shape[1])
        )
        parts = torch.stack([actor_loss, critic_loss, entropy.mean(), returns.mean()]).detach()
        return (
            world_loss + actor_loss + critic_loss,
            torch.cat([world_parts.detach(), parts]),
            states.detach(),
        )

    @torch.no_grad()
    def _dream(self, starts: Tensor, noise: Tensor, action_noise: Tensor) -> tuple[Tensor, Tensor]:
        """The features of the starts and of the imagined states, and the draws between them."""
        space = self._world.space
        state, dreams, draws = State(*starts.split(list(space.sizes), 1)), [starts], []
        for latent, own in zip(noise, action_noise, strict=True):
            draws.append(self._actor.forward(dreams[-1], own))
            state = space.imagine(state, self._inputs_for(draws[-1]), latent)
            dreams.append(state.features())
        return torch.stack(dreams), torch.stack(draws)

    def _replay_value_loss(
        self, frames: Frames, states: Tensor, rewards: Tensor, imagined: Tensor
    ) -> Tensor:
        """On real rewards, with any imagined returns as values. It shapes the world model too."""
        logs, goes_on = self._critic.forward(states), ~frames.is_last
        with torch.no_grad():
            values, slow = self._critic.mean(logs), self._slow_critic.expected(states[:-1])
        values[:: self.imagine_every] = imagined
        discounts, trust = self.gamma * ~frames.is_terminal[1:], self.return_lambda * goes_on[1:]
        returns = lambda_returns(rewards[1:], discounts, values[1:], trust)
        losses: Tensor = self._critic.loss(logs[:-1], returns, slow) * goes_on[:-1]
        return losses.mean()
