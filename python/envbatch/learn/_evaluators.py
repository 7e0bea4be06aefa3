"""Functions from an agent to a score."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from envbatch._driver.driver import Driver
from envbatch._driver.step import Step
from envbatch._families.atari.vector_env import AtariVectorEnv
from envbatch._make.entry import make_vec
from envbatch._support.inputs import real_number, whole_number
from envbatch._support.trees import map_leaves
from envbatch._vector.contract import Envs
from envbatch.learn._agent import Agent
from envbatch.learn._offline import as_experience
from envbatch.replay import Episode

_TRUE_SCORES = {"reward_clipping": False, "episodic_life": False, "life_loss_info": False}
_MOST_ENVS = 64
# Episodes are judged in pieces, so that a long game's frames need not fit on the device.
_PIECE = 512


class EnvReturn:
    """The greedy agent's mean return on an env, given by id or as a vector env of its own.

    Each env's first episode after a reset counts, so short episodes are not favoured. One that
    lasts `max_steps` is cut short. An Atari score is that of a whole game, unclipped.
    """

    def __init__(
        self, env: str | EnvSpec | Envs, episodes: int = 20, seed: int = 0, max_steps: int = 30_000
    ) -> None:
        self._env, self._episodes = env, whole_number("episodes", episodes, 1)
        self._seed = whole_number("seed", seed, 0)
        self._max_steps = whole_number("max_steps", max_steps, 1)

    def __call__(self, agent: Agent) -> float:
        return float(self.returns(agent).mean())

    def returns(self, agent: Any) -> NDArray[np.float64]:
        """Each episode's return. The agent needs only `predict`."""
        with self._envs() as envs:
            starts = range(0, self._episodes, envs.num_envs)
            rounds = [self._play(agent, envs, self._seed + start) for start in starts]
        return np.concatenate(rounds)[: self._episodes]

    def _play(self, agent: Any, envs: Envs, seed: int) -> NDArray[np.float64]:
        driver = Driver(envs, seed)
        returns, steps_left = np.zeros(envs.num_envs), np.full(envs.num_envs, self._max_steps)

        @driver.on_step
        def count(step: Step) -> None:
            left = steps_left[step.env_id]
            returns[step.env_id] += np.where(left > 0, step.reward, 0)
            steps_left[step.env_id] = np.where(step.is_last, 0, left - 1)

        while (steps_left > 0).any():
            driver.run(agent.predict, steps=envs.num_envs)
        return returns

    @contextlib.contextmanager
    def _envs(self) -> Iterator[Envs]:
        with contextlib.ExitStack() as made:
            envs = self._env
            if not isinstance(envs, gymnasium.vector.VectorEnv):
                envs = made.enter_context(make_vec(envs, min(self._episodes, _MOST_ENVS)))
            games = envs.unwrapped
            game = getattr(games, "_atari_game", None)
            if game and any(game[key] for key in _TRUE_SCORES):
                if envs is not games or not isinstance(games, AtariVectorEnv):
                    raise ValueError(f"For true scores, make the Atari envs with {_TRUE_SCORES}.")
                unclipped = [each | _TRUE_SCORES for each in games._maps]
                envs = made.enter_context(
                    AtariVectorEnv(games._env_spec, unclipped, games._settings)
                )
            yield envs


class _OnDataset:
    def __init__(self, dataset: Any) -> None:
        self._dataset = as_experience(dataset)

    @staticmethod
    def _values(agent: Agent, observations: Any, actions: Any, steps: range) -> NDArray[np.float32]:
        pieces = []
        for start in steps[::_PIECE]:
            rows = slice(start, min(start + _PIECE, steps.stop))
            pieces.append(
                agent.predict_value(
                    *map_leaves(lambda array, rows=rows: array[rows], (observations, actions))
                )
            )
        return np.concatenate(pieces)

    def _taken(self, agent: Agent, episode: Episode) -> NDArray[np.float32]:
        """The values of the data's own actions, or of its states if the agent has only those."""
        actions = None if agent.NAME == "ppo" else episode.actions
        return self._values(agent, episode.observations, actions, range(len(episode)))


class TDError(_OnDataset):
    """The mean squared error of one-step targets. On held-out data, it shows overfitting."""

    def __call__(self, agent: Agent) -> float:
        total, count = 0.0, 0
        for episode in self._dataset.episodes():
            following = self._values(agent, episode.observations, None, range(1, len(episode) + 1))
            following[-1] *= not episode.terminated
            [rewards] = agent._upload([episode.rewards.astype(np.float32)])
            with torch.no_grad():
                targets = agent._rewards(rewards).cpu().numpy() + agent.gamma * following
            total += float(np.square(self._taken(agent, episode) - targets, dtype=float).sum())
            count += len(episode)
        return total / count if count else math.nan


class InitialValue(_OnDataset):
    """The mean value that the agent expects from the episodes' first states."""

    def __call__(self, agent: Agent) -> float:
        episodes = (each for each in self._dataset.episodes() if each.has_start)
        values = [self._values(agent, each.observations, None, range(1))[0] for each in episodes]
        return float(np.mean(values)) if values else math.nan


class SoftOPC(_OnDataset):
    """Soft off-policy classification (Irpan and others, 2019).

    It is how much more the agent values the steps of episodes whose return is at least `threshold`
    than those of all episodes. Only whole episodes count.
    """

    def __init__(self, dataset: Any, threshold: float) -> None:
        super().__init__(dataset)
        self._threshold = real_number("threshold", threshold, -1e30)

    def __call__(self, agent: Agent) -> float:
        totals, counts = np.zeros(2), np.zeros(2)
        for episode in self._dataset.episodes():
            if episode.has_start and (episode.terminated or episode.truncated):
                is_success = int(episode.rewards.sum() >= self._threshold)
                totals[is_success] += self._taken(agent, episode).sum(dtype=float)
                counts[is_success] += len(episode)
        if not counts[1]:
            raise ValueError(f"No whole episode has a return of {self._threshold:g} or more.")
        return float(totals[1] / counts[1] - totals.sum() / counts.sum())
