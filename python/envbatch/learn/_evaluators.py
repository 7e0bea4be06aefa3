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

from envbatch._driver.step import Step
from envbatch._make.entry import make_vec
from envbatch._make.ids import find_spec
from envbatch._recipe import Recipe, make_envs, recipe_of
from envbatch._recipe.building import require_rebuildable
from envbatch._recipe.scoring import for_scoring, hides_scores
from envbatch._support.inputs import real_number, whole_number
from envbatch._support.trees import map_leaves
from envbatch._vector.contract import Envs
from envbatch._vector.games import keeps_scores
from envbatch.learn._agent import Agent
from envbatch.learn._algorithms.offline import as_experience
from envbatch.learn._player import Player
from envbatch.replay import Episode

_MOST_ENVS = 64
# Episodes are judged in pieces, so that a long game's frames need not fit on the device.
_PIECE = 512


class EnvReturn:
    """Scores an agent by the mean return of its greedy actions.

    Each env's first episode after a reset counts, so short episodes are not favoured. An Atari
    score is that of a whole game, unclipped.

    Args:
        env: None is the env that the agent was trained on. An id gets that env's arguments,
            wrappers and frozen statistics. A spec, or a vector env kept for scoring, is as it is.
        episodes: How many episodes to play.
        seed: Seeds the envs, so that every call plays from the same starts.
        max_steps: An episode that lasts so long is cut short.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import PPO, EnvReturn
        >>> agent = PPO().fit_online(envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5), 64)
        >>> EnvReturn(episodes=3)(agent)
        5.0
    """

    def __init__(
        self,
        env: str | EnvSpec | Envs | None = None,
        episodes: int = 20,
        seed: int = 0,
        max_steps: int = 30_000,
    ) -> None:
        self._env, self._episodes = env, whole_number("episodes", episodes, 1)
        self._seed = whole_number("seed", seed, 0)
        self._max_steps = whole_number("max_steps", max_steps, 1)

    def __call__(self, agent: Agent) -> float:
        return float(self.returns(agent).mean())

    def returns(self, agent: Any) -> NDArray[np.float64]:
        """Each episode's return. The agent needs only `predict`."""
        with self._envs(getattr(agent, "_recipe", None)) as envs:
            starts = range(0, self._episodes, envs.num_envs)
            rounds = [self._play(agent, envs, self._seed + start) for start in starts]
        return np.concatenate(rounds)[: self._episodes]

    def _play(self, agent: Any, envs: Envs, seed: int) -> NDArray[np.float64]:
        player = Player(agent, envs, seed)
        returns, steps_left = np.zeros(envs.num_envs), np.full(envs.num_envs, self._max_steps)

        is_game = keeps_scores(envs)

        @player.driver.on_step
        def count(step: Step) -> None:
            rows, left, ends = step.env_id, steps_left[step.env_id], step.is_last
            totals = returns[rows] + step.reward
            if is_game:
                totals, is_over = envs.unwrapped._scores(rows)  # type: ignore[attr-defined]
                ends = ends & (is_over | ~step.is_terminal)
            returns[rows] = np.where(left > 0, totals, returns[rows])
            steps_left[rows] = np.where(ends, 0, left - 1)

        while (steps_left > 0).any():
            player.driver.run(player.policy, steps=envs.num_envs)
        return returns

    @contextlib.contextmanager
    def _envs(self, trained_on: Recipe | None) -> Iterator[Envs]:
        with contextlib.ExitStack() as made:
            envs, count = self._env, min(self._episodes, _MOST_ENVS)
            if envs is None or (isinstance(envs, str) and trained_on is not None):
                envs = made.enter_context(_scored_envs(_named(trained_on, envs), count))
            elif not isinstance(envs, gymnasium.vector.VectorEnv):
                envs = made.enter_context(make_vec(find_spec(envs), count))
            if not keeps_scores(envs) and hides_scores(recipe := recipe_of(envs)):
                envs = made.enter_context(_scored_envs(recipe, envs.num_envs))
            yield envs


def _named(trained_on: Recipe | None, env_id: str | None) -> Recipe:
    if trained_on is None:
        raise ValueError("The agent does not know its envs. Give EnvReturn an id or a vector env.")
    return trained_on if env_id is None else trained_on.with_id(find_spec(env_id))


def _scored_envs(recipe: Recipe, count: int) -> contextlib.closing[Any]:
    scored, _ = for_scoring(recipe)
    require_rebuildable(
        scored,
        "Give EnvReturn a vector env of its own; for Atari, one made with reward_clipping=False "
        "and episodic_life=False.",
    )
    return contextlib.closing(make_envs(scored, max(count, len(scored.envs))))


class _OnDataset:
    def __init__(self, dataset: Any) -> None:
        self._dataset = as_experience(dataset)

    @staticmethod
    def _values(agent: Agent, observations: Any, actions: Any, steps: range) -> NDArray[np.float32]:
        if agent._is_built and agent._state_size():
            raise TypeError("An agent with a memory cannot be scored on a dataset. Use EnvReturn.")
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
    """Scores an agent by the mean squared error of its values against one-step targets.

    On data that it has not learnt from, a rising error shows overfitting.

    Args:
        dataset: A `Replay`, a `Dataset`, its folder, or a Minari dataset or id.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import DQN, TDError
        >>> envs = envbatch.make_vec("CartPole-v1", 4, max_episode_steps=5)
        >>> agent = DQN().fit_online(envs, 40)
        >>> TDError(agent.replay)(agent) > 0
        True
    """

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
    """Scores an agent by the mean value that it expects from the episodes' first states.

    Args:
        dataset: A `Replay`, a `Dataset`, its folder, or a Minari dataset or id.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import DQN, InitialValue
        >>> envs = envbatch.make_vec("CartPole-v1", 4, max_episode_steps=5)
        >>> agent = DQN().fit_online(envs, 40)
        >>> abs(InitialValue(agent.replay)(agent)) < 1  # it has not learnt yet
        True
    """

    def __call__(self, agent: Agent) -> float:
        episodes = (each for each in self._dataset.episodes() if each.has_start)
        values = [self._values(agent, each.observations, None, range(1))[0] for each in episodes]
        return float(np.mean(values)) if values else math.nan


class SoftOPC(_OnDataset):
    """Scores an agent by how much more it values the steps of good episodes than those of all.

    This is soft off-policy classification (Irpan and others, 2019). Only whole episodes count.

    Args:
        dataset: A `Replay`, a `Dataset`, its folder, or a Minari dataset or id.
        threshold: An episode is good if its return is at least this.

    Example:
        >>> import envbatch
        >>> from envbatch.learn import DQN, SoftOPC
        >>> envs = envbatch.make_vec("CartPole-v1", 4, max_episode_steps=5)
        >>> agent = DQN().fit_online(envs, 40)
        >>> SoftOPC(agent.replay, threshold=5)(agent)  # every episode is good
        0.0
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
