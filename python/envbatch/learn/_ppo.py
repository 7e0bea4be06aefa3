"""Proximal policy optimisation (Schulman and others, 2017)."""

import dataclasses
import math
import os
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray
from torch import Tensor

from envbatch._inputs import one_of, whole_number
from envbatch.learn import _checkpoint
from envbatch.learn._devices import find_device
from envbatch.learn._networks import ActorCritic
from envbatch.learn._rollout import Collector, Rollout, estimate_advantages
from envbatch.learn._spaces import ActionCoding, ObservationCoding

# The paper's settings for Atari, with the four epochs of OpenAI's Baselines.
_FOR_IMAGES: dict[str, Any] = {
    "hidden_sizes": (512,),
    "learning_rate": 2.5e-4,
    "rollout_length": 128,
    "clip_range": 0.1,
    "value_weight": 0.25,
    "reward_scale": 1.0,
}


@dataclass(frozen=True)
class Progress:
    """How far one call of `fit_online` has come."""

    steps: int
    seconds: float
    mean_return: float
    """Over the last 100 training episodes; NaN until one has ended."""


@dataclass(frozen=True)
class _Model:
    observations: ObservationCoding
    actions: ActionCoding
    network: ActorCritic


@dataclass(kw_only=True, eq=False)
class PPO:
    """An agent. Its networks are built from the spaces of the first envs that it meets."""

    seed: int = 0
    device: str | torch.device = "auto"
    hidden_sizes: Sequence[int] = (64, 64)
    conv_channels: Sequence[int] = (32, 64, 64)
    learning_rate: float = 2e-3
    rollout_length: int = 32
    epochs: int = 4
    minibatches: int = 4
    gamma: float = 0.99
    gae_lambda: float = 0.95
    clip_range: float = 0.2
    entropy_weight: float = 0.01
    value_weight: float = 0.5
    max_gradient_norm: float = 0.5
    reward_scale: float = 0.05

    def __post_init__(self) -> None:
        self.device = self._device = find_device(self.device)
        self.seed = whole_number("seed", self.seed, 0)
        self.hidden_sizes = [whole_number("A hidden size", size, 1) for size in self.hidden_sizes]
        self.conv_channels = [whole_number("conv_channels", each, 1) for each in self.conv_channels]
        if len(self.conv_channels) != 3:
            raise ValueError(f"conv_channels must be three numbers, not {self.conv_channels}.")
        for name in ("rollout_length", "epochs", "minibatches"):
            setattr(self, name, whole_number(name, getattr(self, name), 1))
        for name in (field.name for field in dataclasses.fields(self) if field.type is float):
            try:
                setattr(self, name, float(getattr(self, name)))
            except (TypeError, ValueError):
                raise ValueError(f"{name} must be a number, not {getattr(self, name)!r}.") from None
            highest = 1 if name in ("gamma", "gae_lambda") else 1e9
            if not 0 <= getattr(self, name) <= highest:
                raise ValueError(
                    f"{name} must be from 0 to {highest:g}, not {getattr(self, name)}."
                )
        self.steps = 0
        self._model: _Model | None = None

    @classmethod
    def for_images(cls, **settings: Any) -> "PPO":
        """An agent with the usual settings for Atari, other than those given."""
        return cls(**_FOR_IMAGES | settings)

    def fit_online(
        self,
        envs: VectorEnv[Any, Any, Any],
        steps: int,
        *,
        on_update: Callable[[Progress], None] | None = None,
    ) -> "PPO":
        """Reset the envs and train for `steps` env steps, rounded up to whole rollouts."""
        rollout_steps = self.rollout_length * envs.num_envs
        updates = math.ceil(whole_number("steps", steps, 1) / rollout_steps)
        # Env i is seeded with the first env's seed plus i, so runs 0 and 1 would share all but
        # one stream if they used their own seeds. Hashing sets them far apart.
        env_seed, weights_seed, sampling_seed = (
            np.random.SeedSequence(self.seed, spawn_key=[self.steps])
            .generate_state(3, np.uint64)
            .tolist()
        )
        model = self._model_for(envs, weights_seed)
        generator = torch.Generator(self._device).manual_seed(sampling_seed)
        optimiser = torch.optim.Adam(model.network.parameters(), eps=1e-5, foreach=True)
        collector = Collector(envs, model.observations, model.actions, env_seed)

        start = time.perf_counter()
        for update in range(updates):
            with torch.no_grad():
                rollout = collector.collect(
                    lambda features: model.network.sample(features, generator),
                    self.rollout_length,
                    self._device,
                )
            optimiser.param_groups[0]["lr"] = self.learning_rate * (1 - update / updates)
            self._update(model.network, rollout, optimiser, generator)
            self.steps += rollout_steps
            if on_update is not None:
                mean_return = statistics.fmean(collector.recent_returns or [math.nan])
                seconds = time.perf_counter() - start
                on_update(Progress((update + 1) * rollout_steps, seconds, mean_return))
        return self

    def predict(self, observations: Any) -> NDArray[Any]:
        """The greedy action for one raw observation, or for each of a batch."""
        model = self._trained_model()
        stacked = model.observations.stacked(observations)
        with torch.no_grad():
            features = torch.from_numpy(model.observations.encode(stacked)).to(self._device)
            actions = model.actions.decode(model.network.greedy(features).cpu().numpy())
        batch_shape = stacked.shape[: stacked.ndim - len(model.observations.shape)]
        # Indexing with () makes a lone discrete action a scalar, which toy text needs to hash.
        return actions.reshape((*batch_shape, *model.actions.shape))[()]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write what `load` needs. An agent already in the folder is an error by default."""
        model = self._trained_model()
        names = [field.name for field in dataclasses.fields(self) if field.name != "device"]
        description = {
            "algorithm": "ppo",
            "steps": self.steps,
            "settings": {name: getattr(self, name) for name in names},
            "observations": dataclasses.asdict(model.observations),
            "actions": dataclasses.asdict(model.actions),
        }
        _checkpoint.write(Path(folder), description, model.network.state_dict(), overwrite)

    def _update(
        self,
        network: ActorCritic,
        rollout: Rollout,
        optimiser: torch.optim.Optimizer,
        generator: torch.Generator,
    ) -> None:
        with torch.no_grad():
            log_probs, values, next_values = self._assess(network, rollout)
            advantages = estimate_advantages(
                rollout.rewards * self.reward_scale,
                values,
                next_values,
                rollout.terminated,
                rollout.ended,
                self.gamma,
                self.gae_lambda,
            )
        columns = (rollout.features, rollout.actions, log_probs, advantages, advantages + values)
        samples = [column[rollout.is_real] for column in columns]

        count = len(samples[0])
        for _ in range(self.epochs if count else 0):
            order = torch.randperm(count, generator=generator, device=self._device)
            for chosen in order.tensor_split(min(self.minibatches, count)):
                optimiser.zero_grad()
                self._loss(network, *(column[chosen] for column in samples)).backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), self.max_gradient_norm)
                optimiser.step()

    def _assess(self, network: ActorCritic, rollout: Rollout) -> list[Tensor]:
        """The actions' log probabilities, the values and the next values."""
        pieces = []
        # A minibatch at a time, since that is what the user has made fit in memory.
        count = min(self.minibatches, self.rollout_length)
        for times in torch.arange(self.rollout_length).tensor_split(count):
            policy, values = network.policy_and_value(rollout.features[times])
            next_values = network.value(rollout.next_features[times])
            pieces.append((policy.log_prob(rollout.actions[times]), values, next_values))
        return [torch.cat(column) for column in zip(*pieces, strict=True)]

    def _loss(
        self,
        network: ActorCritic,
        features: Tensor,
        actions: Tensor,
        old_log_probs: Tensor,
        advantages: Tensor,
        returns: Tensor,
    ) -> Tensor:
        policy, values = network.policy_and_value(features)
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        ratios = (policy.log_prob(actions) - old_log_probs).exp()
        clipped = ratios.clamp(1 - self.clip_range, 1 + self.clip_range)
        gain = torch.minimum(ratios * advantages, clipped * advantages).mean()
        value_error = (values - returns).square().mean()
        return (
            self.value_weight * value_error - gain - self.entropy_weight * policy.entropy().mean()
        )

    def _model_for(self, envs: VectorEnv[Any, Any, Any], weights_seed: int) -> _Model:
        observations = ObservationCoding.of(envs.single_observation_space)
        actions = ActionCoding.of(envs.single_action_space)
        if self._model is None:
            network = ActorCritic(observations, actions, self.hidden_sizes, self.conv_channels)
            network.initialise(torch.Generator().manual_seed(weights_seed))
            self._model = _Model(observations, actions, network.to(self._device))
        known = self._model.observations
        fits = (observations.shape, observations.sizes) == (known.shape, known.sizes)
        if not fits or actions != self._model.actions:
            raise ValueError(f"This agent was built for other spaces than those of {envs}.")
        return self._model

    def _trained_model(self) -> _Model:
        if self._model is None:
            raise RuntimeError("This agent has no networks yet. Call fit_online() first.")
        return self._model


def load(folder: str | os.PathLike[str], *, device: str | torch.device = "cpu") -> PPO:
    """The agent that `save` or `envbatch train` wrote in a folder."""
    found_device = find_device(device)
    description, weights = _checkpoint.read(Path(folder))
    try:
        algorithm = one_of("algorithm", description["algorithm"], {"ppo": PPO})
        agent = algorithm(**description["settings"], device=found_device)
        agent.steps = whole_number("steps", description["steps"], 0)
        observations = ObservationCoding(**description["observations"])
        actions = ActionCoding(**description["actions"])
        network = ActorCritic(observations, actions, agent.hidden_sizes, agent.conv_channels)
        network.load_state_dict(weights, assign=True)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"The agent in {folder} is damaged: {error!r}") from None
    agent._model = _Model(observations, actions, network.to(found_device))
    return agent
