"""Agents that can also learn online, and their loop over a driver and a replay."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from envbatch._support.trees import map_leaves
from envbatch._vector.contract import Envs
from envbatch._vector.space_tree import bounds_of
from envbatch.learn._algorithms.offline import (
    BatchTraining,
    Offline,
    as_experience,
    build_for_dataset,
)
from envbatch.learn._masks import random_choices
from envbatch.learn._networks.heads import Critics, DiscreteQ, Head
from envbatch.learn._networks.parts import Part, make_part
from envbatch.learn._networks.q_functions import QFunction
from envbatch.learn._networks.spaces import Features, into_space
from envbatch.learn._training.collector import Collecting, Collector
from envbatch.learn._training.loop import OnUpdate, train
from envbatch.learn._training.run import RunLike
from envbatch.replay import Prioritized, Replay, TooFewStepsError
from envbatch.replay._experience import Experience
from envbatch.replay._layout import stated_stack

_Self = TypeVar("_Self", bound="OffPolicy")


@dataclass(kw_only=True, eq=False)
class OffPolicy(Offline):
    q_function: Part = "mean"
    n_step: int = 1
    capacity: int = 1_000_000
    prioritized: bool = False
    warmup_steps: int = 1000
    updates_per_step: float = 0.5

    def fit_online(
        self: _Self,
        envs: Envs,
        steps: int,
        *,
        on_update: OnUpdate = None,
        run: RunLike = None,
        dataset: Any = None,
    ) -> _Self:
        """Reset the envs and train for `steps` env steps, with a new replay, `agent.replay`.

        With a `dataset`, as for fine-tuning, half of each batch comes from that.
        """
        offline = None if dataset is None else as_experience(dataset)
        train(_OnlineTraining(self, steps, envs, offline), on_update, run)
        return self

    def _explore(self, features: Features, noise: Tensor) -> Tensor:
        return self._greedy(features)

    def _epsilon(self, share_done: float, is_new: bool) -> float:
        """How often an action is random."""
        return 0.0

    def _window(self) -> int:
        return self.n_step

    def _new_q_function(self) -> QFunction:
        return make_part("q_function", self.q_function)  # type: ignore[no-any-return]

    def _new_critics(self, count: int, atoms: int) -> Critics:
        size = self._actions.size
        if self._actions.is_discrete:
            return Critics([DiscreteQ(self._new_encoder(), size, atoms) for _ in range(count)])
        return Critics([Head(self._new_encoder(size), atoms) for _ in range(count)])

    def _require_actions(self, discrete: bool, otherwise: str) -> None:
        if self._actions.is_discrete != discrete:
            raise ValueError(
                f"{type(self).__name__} cannot act in {self._actions.space}. Use {otherwise}."
            )


class _OnlineTraining(Collecting, BatchTraining[OffPolicy]):
    def __init__(
        self, agent: OffPolicy, steps: int, envs: Envs, dataset: Experience | None
    ) -> None:
        super().__init__(agent, steps, [envs])
        if dataset is not None:
            build_for_dataset(agent, dataset)
        self._dataset, self.counts = dataset, {"updates": 0}
        frames, _ = stated_stack(envs) or (1, 0)
        capacity = max(agent.capacity, (frames + agent.n_step + 1) * envs.num_envs)
        selector = "prioritized" if agent.prioritized else "uniform"
        self._collector = Collector(self, Replay(envs, capacity, frames, selector))

    def advance(self) -> Tensor | None:
        agent = self.agent
        self._collector.play(self._policy)
        due = (
            int((self.done - agent.warmup_steps) * agent.updates_per_step) - self.counts["updates"]
        )
        if due <= 0:
            return None
        agent._set_learning_rate(min(self.done / self.total, 1))
        if isinstance(selector := self._collector.replay.selector, Prioritized):
            selector.beta = min(0.4 + 0.6 * self.done / self.total, 1)
        try:
            losses = [self._update_once() for _ in range(due)]
        except TooFewStepsError:
            return None  # no window is complete yet
        self.counts["updates"] += due
        return torch.stack(losses).mean(0)

    def _update_once(self) -> Tensor:
        offline = 0 if self._dataset is None else self.agent.batch_size // 2
        batch, raw = self.draw(self._collector.replay, self.agent.batch_size - offline)
        if self._dataset is not None and offline:
            raw = map_leaves(
                lambda *parts: np.concatenate(parts), raw, self.draw(self._dataset, offline)[1]
            )
        losses, errors = self.update(raw)
        if self.agent.prioritized:
            # What is not finite is reported after the iteration.
            priorities = errors[: len(batch.index)].nan_to_num(0).clamp(-1e20, 1e20)
            self._collector.replay.update_priorities(batch.index, priorities)
        return losses

    def _policy(self, observations: Any) -> NDArray[Any]:
        self.stopwatch.lap("env")
        agent, space, is_new = self.agent, self.agent._actions.space, bool(self.counts["is_new"])
        leaves = agent._upload(agent._observations.tree.flatten(observations, ""))
        count, reader = len(leaves[0]), self._collector.masks
        with torch.no_grad():
            features = agent._observations.forward(leaves)
            if reader is None:
                chosen = agent._explore(features, self.noise(count, agent._actions.size))
            else:
                chosen = agent._decide(features, None, *agent._upload([reader.current]))[0]
            actions: NDArray[Any] = agent._actions.decode(chosen).cpu().numpy()
        is_warming_up = is_new and self.done < agent.warmup_steps
        if epsilon := 1.0 if is_warming_up else agent._epsilon(self.done / self.total, is_new):
            (rows,) = (self.random.random(count) < epsilon).nonzero()
            low, high = bounds_of(space)
            if reader is not None:
                actions[rows] = random_choices(reader.current[rows], agent._actions, self.random)
            elif agent._actions.is_discrete:
                start = agent._actions.start
                actions[rows] = self.random.integers(start, start + agent._actions.size, len(rows))
            else:
                actions[rows] = self.random.uniform(low, high, actions[rows].shape)
        actions = into_space(actions, space)
        self.stopwatch.lap("policy")
        return actions
