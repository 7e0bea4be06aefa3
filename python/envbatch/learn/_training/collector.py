"""Plays envs into a replay, for the algorithms that learn from one."""

import functools
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import nn

from envbatch._driver.driver import Driver
from envbatch._driver.step import Step
from envbatch._vector.games import finished_scores, keeps_scores
from envbatch.learn._masks import MaskReader
from envbatch.learn._networks.scalers import Scaler
from envbatch.learn._networks.spaces import learns
from envbatch.learn._training.training import Training
from envbatch.replay import Replay

# The extra that says which actions are allowed after a step.
NEXT_MASK = "next_action_mask"


class Collector:
    def __init__(self, training: Training[Any], replay: Replay) -> None:
        agent, [envs] = training.agent, training.groups
        # Through proxies, or these would keep each other, and the replay, alive.
        self._training = weakref.proxy(training)
        self._use(replay)
        self.masks = MaskReader(envs, agent._actions.counts) if agent._is_masked() else None
        carry = agent.initial_state(envs.num_envs) if agent._state_size() else None
        self.driver = Driver(self.masks or envs, carry=carry)
        self.driver.on_step(functools.partial(Collector._record, weakref.proxy(self)))
        self._plays_games = keeps_scores(envs)
        training.counts["is_new"] = int(not agent.updates)
        scalers: list[nn.Module] = [*agent._observations.modules(), agent._rewards]
        self._scalers_learn = any(isinstance(each, Scaler) and learns(each) for each in scalers)

    def play(self, policy: Callable[..., Any]) -> None:
        """One step of every env."""
        before = self.driver.steps
        self.driver.run(policy, steps=1)
        self._training.done += self.driver.steps - before
        self._training.agent.steps += self.driver.steps - before
        self._training.stopwatch.lap("env")

    def save_large(self, folder: Path) -> None:
        self.replay.save(folder / "replay")

    def state(self) -> dict[str, NDArray[Any]]:
        return self.driver._state() | self._own_state()

    def restore(self, folder: Path, state: dict[str, NDArray[Any]] | None) -> None:
        self._use(Replay.load(folder / "replay"))
        if state is not None:
            self.driver._restore(state)
            for name, array in self._own_state().items():
                array[...] = state[name]

    def _own_state(self) -> dict[str, NDArray[Any]]:
        arrays = {"memory": self.driver._caller.carry, "masks": self.masks and self.masks.current}
        return {name: array for name, array in arrays.items() if array is not None}

    def _use(self, replay: Replay) -> None:
        self.replay = vars(self._training.agent)["replay"] = replay

    def _record(self, step: Step) -> None:
        training = self._training
        if self.masks is not None:
            step.extras = {**step.extras, NEXT_MASK: self.masks.reached[step.env_id]}
        self.replay.add(step)
        if self._plays_games:
            outcome = step.env_id, step.is_terminal, step.is_last
            training.returns.finished.extend(finished_scores(training.groups[0], *outcome))
        else:
            training.returns.add(step.env_id, step.reward, step.is_last)
        # Once trained, an agent keeps its statistics, which its networks depend on.
        if self._scalers_learn and training.counts["is_new"]:
            agent = training.agent
            agent._observations.observe(
                agent._upload(agent._observations.tree.flatten(step.observation, ""))
            )
            agent._rewards.observe(*agent._upload([step.reward.astype(np.float32)]))


class Collecting:
    """For a `Training` that leaves its envs and its replay to a collector."""

    _collector: Collector

    def reset_envs(self, seed: int) -> None:
        self._collector.driver.reset(seed)

    def save_large(self, folder: Path) -> None:
        self._collector.save_large(folder)

    def state(self) -> dict[str, NDArray[Any]]:
        return self._collector.state()

    def restore(self, folder: Path, state: dict[str, NDArray[Any]] | None) -> None:
        self._collector.restore(folder, state)
