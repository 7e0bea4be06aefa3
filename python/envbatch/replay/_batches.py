"""What a replay or a dataset gives. Observations and actions are nested as their spaces are."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Batch:
    """What `sample` gives: transitions of up to `n_step` steps, with a row for each.

    Attributes:
        observation: What the env showed before the first step.
        action: The first step's action.
        reward: The discounted sum of the rewards of the steps used.
        next_observation: What the env showed after the last step used.
        terminated: Whether that step terminated its episode.
        discount: 0 after termination, and otherwise gamma to the number of steps used.
        weight: The importance weight, which is 1 without priorities.
        index: The first step's number, for `update` and `update_priorities`.
        extras: The policy's other outputs at the first step.
        returns: If it was asked for, the discounted sum to the end of the episode.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, capacity=100, seed=0)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> batch = replay.sample(1, n_step=1, gamma=0.5)
        >>> float(batch.reward[0]), float(batch.discount[0])
        (1.0, 0.5)
    """

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    terminated: Any
    discount: Any
    weight: Any
    index: Any
    extras: dict[str, Any]
    returns: Any = None


@dataclass(frozen=True, eq=False)
class Sequences:
    """What `sample_sequences` gives: consecutive steps, in arrays of shape [sequence, time, ...].

    Attributes:
        observation: What the env showed before each step.
        action: Each step's action.
        reward: Each step's reward.
        next_observation: What each step led to.
        is_first: Whether a step began an episode.
        is_last: Whether it ended one, by termination or truncation.
        is_terminal: Whether it ended one by termination.
        weight: The importance weight, of which each sequence has one.
        index: Each step's number, for `update`.
        extras: The policy's other outputs.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, capacity=100, seed=0)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> replay.sample_sequences(8, length=3).observation.shape
        (8, 3, 4)
    """

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    is_first: Any
    is_last: Any
    is_terminal: Any
    weight: Any
    index: Any
    extras: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Episode:
    """What `episodes` gives: the steps that a replay or a dataset holds of one episode.

    Attributes:
        observations: One more than there are steps.
        actions: One for each step.
        rewards: One for each step.
        extras: The policy's other outputs.
        has_start: False if its first steps were overwritten or never stored.
        terminated: Whether the env ended it.
        truncated: Whether a limit cut it short. If neither is true, it had not finished.

    Example:
        >>> import envbatch
        >>> from envbatch.replay import Replay
        >>> envs = envbatch.make_vec("CartPole-v1", 2, max_episode_steps=5)
        >>> replay = Replay(envs, capacity=100, seed=0)
        >>> driver = envbatch.Driver(envs, seed=0)
        >>> _ = driver.on_step(replay.add)
        >>> driver.run(lambda observations: [0, 1], steps=40)
        >>> episode = next(replay.episodes())
        >>> len(episode), len(episode.observations), episode.truncated
        (5, 6, True)
    """

    observations: Any
    actions: Any
    rewards: Any
    extras: dict[str, Any]
    has_start: bool
    terminated: bool
    truncated: bool

    def __len__(self) -> int:
        return len(self.rewards)
