"""Agents that learn from stored transitions, and their loop over a dataset."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from envbatch._support.trees import map_leaves
from envbatch.learn._algorithms.model_free import ModelFree
from envbatch.learn._devices import upload
from envbatch.learn._networks.scalers import Scaler
from envbatch.learn._networks.spaces import Features, learns
from envbatch.learn._training.collector import NEXT_MASK
from envbatch.learn._training.loop import OnUpdate, train
from envbatch.learn._training.run import RunLike
from envbatch.learn._training.training import Training
from envbatch.replay import Batch, Dataset
from envbatch.replay._experience import Experience

_Self = TypeVar("_Self", bound="Offline")
_Agent = TypeVar("_Agent", bound="Offline")
_UPDATES_AN_ITERATION = 20


class RawBatch(NamedTuple):
    """A batch as it was stored. Its rewards are one for each step, if they are yet to be scaled."""

    observations: list[Any]
    actions: Any
    rewards: Any
    next_observations: list[Any]
    discounts: Any
    weights: Any
    next_masks: Any


class Transitions(NamedTuple):
    """A batch as the networks take it."""

    features: Features
    actions: Tensor
    rewards: Tensor
    next_features: Features
    discounts: Tensor
    weights: Tensor
    # For an agent that learns with masks.
    next_masks: Tensor | None
    # Normal draws of shape [draws, batch, action size].
    noise: Tensor


@dataclass(kw_only=True, eq=False)
class Offline(ModelFree):
    batch_size: int = 256

    def fit(
        self: _Self,
        dataset: Any,
        steps: int = 10_000,
        *,
        on_update: OnUpdate = None,
        run: RunLike = None,
    ) -> _Self:
        """Make `steps` updates from a `Replay`, `Dataset`, folder, or Minari dataset or id."""
        train(_OfflineTraining(self, steps, as_experience(dataset)), on_update, run)
        return self

    def _greedy(self, features: Features) -> Tensor:
        raise NotImplementedError

    def _value(self, features: Features, actions: Tensor | None) -> Tensor:
        raise TypeError(f"{type(self).__name__} learns no values.")

    def _decide(
        self, features: Features, state: Tensor | None, mask: Tensor | None
    ) -> tuple[Tensor, None]:
        return self._greedy(features), None

    def _judge(
        self, features: Features, actions: Tensor | None, state: Tensor | None, mask: Tensor | None
    ) -> Tensor:
        return self._value(features, actions)

    def _learn(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        """Steps the optimisers. Gives the losses, and each transition's error."""
        raise NotImplementedError

    def _after_update(self) -> None:
        """For what differs between updates, and so cannot be in a CUDA graph."""

    def _noise_draws(self) -> int:
        return 0

    def _window(self) -> int:
        return 1

    def _update(self, raw: RawBatch, noise: Tensor) -> tuple[Tensor, Tensor]:
        rewards = raw.rewards
        if rewards.ndim > 1:
            powers = self.gamma ** torch.arange(rewards.shape[1], device=rewards.device)
            rewards = (torch.where(rewards.isnan(), 0, self._rewards(rewards)) * powers).sum(1)
        features, next_features = map(
            self._observations.forward, (raw.observations, raw.next_observations)
        )
        actions = self._actions.encode(raw.actions)
        unchanged = raw.discounts, raw.weights, raw.next_masks
        return self._learn(
            Transitions(features, actions, rewards, next_features, *unchanged, noise)
        )


def as_experience(dataset: Any) -> Experience:
    if isinstance(dataset, Experience):
        return dataset
    is_text = isinstance(dataset, str | os.PathLike)
    # A Minari id ends in its version.
    if is_text and (os.path.exists(dataset) or not str(dataset).rpartition("-v")[2].isdigit()):
        return Dataset(dataset)
    if not is_text and not hasattr(dataset, "iterate_episodes"):
        raise TypeError(
            f"The dataset cannot be this {type(dataset).__name__}. See Dataset.from_arrays."
        )
    return Dataset.from_minari(dataset)


def build_for_dataset(agent: Offline, dataset: Experience) -> None:
    agent._build_for(dataset.observation_space, dataset.action_space)
    if agent._is_masked() and NEXT_MASK not in dataset._extras:
        raise ValueError(
            f"With masked=True, the data must have the extra {NEXT_MASK!r}, as a masked agent's "
            "replay has. It says which actions were allowed after each step."
        )


class BatchTraining(Training[_Agent]):
    """Draws batches and makes updates from them."""

    def __init__(self, agent: _Agent, steps: int, groups: Any = ()) -> None:
        super().__init__(agent, steps, groups)
        self._update = self.graphed(agent._update)

    def draw(self, store: Experience, size: int) -> tuple[Batch, RawBatch]:
        agent, flatten = self.agent, self.agent._observations.tree.flatten
        batch = store.sample(size, agent._window(), agent.gamma, seed=self.random)
        # A sum of several rewards cannot be clipped or shifted afterwards.
        is_scaled = type(agent._rewards) is not Scaler
        rewards = store._step_rewards(batch.index, agent._window()) if is_scaled else batch.reward
        if is_scaled:
            rewards[np.isnan(batch.reward)] = np.inf  # as NaN would pass for the episode's end
        observations = flatten(batch.observation, "")
        following = flatten(batch.next_observation, "")
        masks = None
        if agent._is_masked():
            masks = store._last_extra(NEXT_MASK, batch.index, agent._window())
        return batch, RawBatch(
            observations, batch.action, rewards, following, batch.discount, batch.weight, masks
        )

    def update(self, raw: RawBatch) -> tuple[Tensor, Tensor]:
        agent = self.agent
        on_device = map_leaves(lambda array: upload(array, agent._device), raw)
        self.stopwatch.lap("copy")
        noise = self.noise(agent._noise_draws(), len(raw.actions), agent._actions.size)
        result: tuple[Tensor, Tensor] = self._update(on_device, noise)
        agent.updates += 1
        agent._after_update()
        self.stopwatch.lap("update")
        return result


class _OfflineTraining(BatchTraining[Offline]):
    def __init__(self, agent: Offline, steps: int, dataset: Experience) -> None:
        if not len(dataset):
            raise ValueError("The dataset is empty.")
        build_for_dataset(agent, dataset)
        super().__init__(agent, steps)
        self._dataset = dataset
        self.recipes = [] if dataset._recipe is None else [dataset._recipe]
        checksum = dataset._checksum() if isinstance(dataset, Dataset) else 0
        self._marks = {"dataset_steps": len(dataset), "dataset_checksum": checksum}
        self.counts = dict(self._marks)

    def restore(self, folder: Path, state: dict[str, NDArray[Any]] | None) -> None:
        # It is no error, since a dataset may have grown meanwhile.
        before, now = self.counts, self._marks
        checksums = {before["dataset_checksum"], now["dataset_checksum"]} - {0}
        if before["dataset_steps"] != now["dataset_steps"] or len(checksums) > 1:
            warnings.warn(
                f"The run goes on with other data: it has learnt from {before['dataset_steps']:,} "
                f"steps, and these are {now['dataset_steps']:,} different ones.",
                stacklevel=1,
            )
        self.counts = dict(now)

    def begin(self) -> None:
        agent = self.agent
        scalers = [each for each in agent._model.modules() if isinstance(each, Scaler)]
        # New statistics would change what trained networks see.
        if agent.updates or not any(map(learns, scalers)):
            return
        for episode in self._dataset.episodes():
            leaves = agent._observations.tree.flatten(episode.observations, "")
            agent._observations.observe(agent._upload(leaf[:-1] for leaf in leaves))
            actions, rewards = agent._upload([episode.actions, episode.rewards.astype(np.float32)])
            agent._actions.observe(actions)
            agent._rewards.observe(rewards)

    def advance(self) -> Tensor:
        self.agent._set_learning_rate(self.done / self.total)
        count = min(_UPDATES_AN_ITERATION, self.total - self.done)
        losses = [
            self.update(self.draw(self._dataset, self.agent.batch_size)[1])[0] for _ in range(count)
        ]
        self.done += count
        return torch.stack(losses).mean(0)
