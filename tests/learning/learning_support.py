"""Envs whose right answers are obvious, and small agents to find them."""

import functools

import gymnasium
import numpy as np
import pytest
import torch
from envbatch import Driver, learn, make_vec
from envbatch._tools.cli import main
from envbatch.replay import Replay
from gymnasium.spaces import Box, Dict, Discrete

ENV_IDS = {
    "PPO": "CartPole-v1",
    "DQN": "CartPole-v1",
    "SAC": "Pendulum-v1",
    "BC": "Pendulum-v1",
    "CQL": "Pendulum-v1",
    "DiscreteCQL": "CartPole-v1",
    "IQL": "Pendulum-v1",
}
ONLINE = ["PPO", "DQN", "SAC"]
OFFLINE = ["BC", "CQL", "DiscreteCQL", "IQL"]
SCALERS = {"observation_scaler": "standard", "reward_scaler": "standard"}
# For tests that take long on a CPU.
LONG_DEVICES = [
    pytest.param("cpu", marks=pytest.mark.slow),
    pytest.param("cuda", marks=pytest.mark.gpu),
]


class Walk(gymnasium.Env):
    """Pays 1 a step and ends on the third. It shows the count, so it could be mistaken for that."""

    observation_space = Discrete(4)

    def __init__(self, terminates, continuous=False):
        self.terminates = terminates
        self.action_space = Box(-1, 1, (1,)) if continuous else Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        ends = self.count == 3
        # Cut short, it is back where it was a step ago, and so worth as much.
        seen = 2 if ends and not self.terminates else self.count
        return seen, 1.0, ends and self.terminates, ends and not self.terminates, {}


class Target(gymnasium.Env):
    """One step, which pays for an action near 4 plus or minus x. The parts say which and what."""

    observation_space = Dict(x=Box(0, 1, (1,)), sign=Discrete(2))
    action_space = Box(2, 6, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        x = self.np_random.random(1, np.float32)
        self.seen = {"x": x, "sign": self.np_random.integers(2)}
        return self.seen, {}

    def step(self, action):
        return self.seen, -float(np.abs(action - self.best(self.seen))[0]), True, False, {}

    @staticmethod
    def best(seen):
        return 4 + seen["x"] * (2 * np.asarray(seen["sign"])[..., None] - 1)


class Stop(Exception):
    pass


def stop_at(steps):
    def on_update(progress):
        if progress.steps >= steps:
            raise Stop

    return on_update


def several(make, count=8, mode="SameStep"):
    return gymnasium.vector.SyncVectorEnv([make] * count, autoreset_mode=mode)


def recorded(envs, steps, policy=None, **settings):
    replay, driver = Replay(envs, 2 * steps, seed=0, **settings), Driver(envs, 0)
    envs.action_space.seed(0)
    driver.on_step(replay.add)
    driver.run(policy or (lambda _: envs.action_space.sample()), steps)
    return replay


@functools.cache
def random_play(env_id):
    return recorded(make_vec(env_id, 4, max_episode_steps=20), 400)


def small(algorithm, **settings):
    own = {"rollout_length": 8} if algorithm == "PPO" else {"batch_size": 16}
    if algorithm not in ("PPO", "BC"):
        own |= {"warmup_steps": 40, "updates_per_step": 0.25}
    return getattr(learn, algorithm)(**{"device": "cpu", "hidden_sizes": [8], **own, **settings})


def train_briefly(agent, steps=160, mode="NextStep", **keywords):
    """Online if the agent is made for that, and otherwise on random play."""
    env_id = ENV_IDS[name := type(agent).__name__]
    if name in ONLINE:
        envs = make_vec(env_id, 4, autoreset_mode=mode, max_episode_steps=11)
        return agent.fit_online(envs, steps, **keywords)
    return agent.fit(random_play(env_id), steps // 2, **keywords)


def weights_of(agent):
    tensors = agent._model.state_dict().values()
    return torch.cat([each.double().flatten() for each in tensors]).cpu().numpy()


def score_in_gymnasium(agent, env_id, episodes=20):
    env, total = gymnasium.make(env_id), 0
    for episode in range(episodes):
        observation, ended = env.reset(seed=1000 + episode)[0], False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(agent.predict(observation))
            total, ended = total + reward, terminated or truncated
    return total / episodes


def briefly_trained(env_id="CartPole-v1", device="cpu", seed=0, **arguments):
    agent = learn.PPO(seed=seed, device=device, hidden_sizes=[8], rollout_length=8)
    return agent.fit_online(make_vec(env_id, 4, **arguments), 64)


def command(text, *paths):
    main([*text.split(), *map(str, paths)])


def small_dreamer(**settings):
    own = {"batch_size": 2, "sequence_length": 4, "horizon": 2, "warmup_steps": 24}
    own |= {"train_ratio": 1, "hidden_sizes": [8], "device": "cpu", "capacity": 1000}
    return learn.Dreamer(**own | settings)


class Recall(gymnasium.Env):
    """Shows 1 or 2, then 0 twice, and then pays for naming what it showed, and shows that again."""

    observation_space, action_space = Discrete(3), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.secret, self.count = int(self.np_random.integers(2)), 0
        return 1 + self.secret, {}

    def step(self, action):
        self.count += 1
        ends = self.count == 3
        return ends * (1 + self.secret), float(ends and action == self.secret), ends, False, {}


def assert_resumes_exactly(train, folder, stops):
    """`train` takes the keywords of `fit_online`, and gives the agent."""
    for steps in stops:
        with pytest.raises(Stop):
            train(run=learn.Run(folder, resume=steps > stops[0]), on_update=stop_at(steps))
    resumed = train(run=learn.Run(folder, resume=True))
    np.testing.assert_array_equal(weights_of(resumed), weights_of(train()))
