"""A counting env, and the obviously right model of a replay: a list of episodes."""

from dataclasses import dataclass, field

import envbatch
import gymnasium
import numpy as np
from envbatch._tools.cli import main
from envbatch.replay import Dataset, Replay
from gymnasium.spaces import Box, Discrete


class Tally(gymnasium.Env):
    """Observes [env, episode, time]. It logs its own episodes, of 1 to `longest` steps."""

    def __init__(self, number, longest=7):
        self.observation_space, self.action_space = Box(0, 10**6, (3,), np.int32), Discrete(5)
        self.number, self.longest, self.episodes = number, longest, []
        self.lengths = np.random.default_rng(number)

    def observe(self):
        episode = self.episodes[-1]
        observation = np.array([self.number, len(self.episodes), len(episode.actions)], np.int32)
        episode.observations.append(observation)
        return observation.copy()

    def reset(self, *, seed=None, options=None):
        self.length = self.lengths.integers(self.longest) + 1
        self.episodes.append(Played())
        return self.observe(), {}

    def step(self, action):
        episode = self.episodes[-1]
        episode.actions.append(int(action))
        episode.rewards.append(len(episode.actions) + action / 8)
        if len(episode.actions) == self.length:
            episode.ending = ("terminated", "truncated")[len(self.episodes) % 2]
        flags = episode.ending == "terminated", episode.ending == "truncated"
        return self.observe(), episode.rewards[-1], *flags, {"time": len(episode.actions)}


@dataclass
class Played:
    observations: list = field(default_factory=list)
    actions: list = field(default_factory=list)
    rewards: list = field(default_factory=list)
    ending: str | None = None

    def stack(self, time, depth, padding="reset"):
        if depth == 1:
            return self.observations[time]
        pad = self.observations[0] * (padding == "reset")
        times = range(time - depth + 1, time + 1)
        return np.stack([self.observations[each] if each >= 0 else pad for each in times])


def tallies(num_envs=3, mode="NextStep", longest=7, **arguments):
    makers = [lambda number=number: Tally(number, longest) for number in range(num_envs)]
    return gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode, **arguments)


def locate(envs, observation):
    """The episode that an observation or a stack is from, and its time there."""
    env, episode, time = observation.reshape(-1, 3)[-1]
    return envs.unwrapped.envs[env].episodes[episode - 1], time


def policy(observations):
    newest = observations.reshape(len(observations), -1, 3)[:, -1]
    return newest.sum(axis=1) % 5, {"echo": newest * 2.0}


def driven(envs, replay, steps):
    driver = envbatch.Driver(envs, seed=0)
    driver.on_step(replay.add)
    driver.run(policy, steps)
    return driver


def filled(steps=100, capacity=1000, num_envs=3, longest=7, **settings):
    envs = tallies(num_envs, longest=longest)
    replay = Replay(envs, capacity, **{"seed": 0} | settings)
    return envs, replay, driven(envs, replay, steps)


def assert_transitions_are_right(envs, batch, n_step, gamma, depth=1, padding="reset"):
    for row, observation in enumerate(batch.observation):
        episode, time = locate(envs, observation)
        end = min(time + n_step, len(episode.actions))
        assert time < end and (end == time + n_step or episode.ending)
        is_terminal = end == len(episode.actions) and episode.ending == "terminated"
        discounted = np.array(episode.rewards[time:]) * gamma ** np.arange(
            len(episode.rewards) - time
        )
        assert np.array_equal(observation, episode.stack(time, depth, padding))
        assert np.array_equal(batch.next_observation[row], episode.stack(end, depth, padding))
        assert batch.action[row] == episode.actions[time]
        assert np.isclose(batch.reward[row], discounted[: end - time].sum())
        assert batch.terminated[row] == is_terminal
        assert np.isclose(batch.discount[row], 0 if is_terminal else gamma ** (end - time))
        assert np.array_equal(batch.extras["echo"][row], episode.observations[time] * 2)
        if batch.returns is not None:
            assert episode.ending and np.isclose(batch.returns[row], discounted.sum())


def assert_same_batches(one, other):
    for name, value in vars(one).items():
        np.testing.assert_equal(value, getattr(other, name), name)


def collected(folder, env_id, steps, *flags):
    main(
        ["collect", env_id, "--steps", str(steps), "--out", str(folder), "--num-envs", "2", *flags]
    )
    return Dataset(folder)


def assert_same_episodes(dataset, episodes):
    for ours, theirs in zip(dataset.episodes(), episodes, strict=True):
        for name in ("observations", "actions", "rewards"):
            np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))
