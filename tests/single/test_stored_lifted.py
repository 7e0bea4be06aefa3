"""Pickles of lifted envs that a released version wrote still open. Never rewrite the file."""

import functools
import gzip
import pickle

import gymnasium
from gymnasium import wrappers
from support import STORED
from twins import GAME, assert_equal, native_steps, play_batches, play_envs

CARTPOLES = [functools.partial(gymnasium.make, "CartPole-v1")] * 2


def normalised(make):
    return wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(make("Pendulum-v1")))


def played(env, steps=20):
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(steps):
        env.step(env.action_space.sample())
    return env


def test_version_1():
    stored = pickle.loads(gzip.decompress((STORED / "lifted-pickle-1.pickle.gz").read_bytes()))
    play_envs(stored["wrapped"], played(normalised(gymnasium.make)), 200, seed=None)
    assert native_steps(stored["wrapped"]) > 190

    game = played(gymnasium.make(GAME))
    ram = game.unwrapped.ale.getRAM()
    play_envs(stored["game"], game, 50, seed=None)
    stored["game"].unwrapped.restore_state(stored["state"])
    assert_equal(stored["game"].unwrapped.ale.getRAM(), ram)

    for name in ("sync", "async"):
        theirs = played(gymnasium.vector.SyncVectorEnv(CARTPOLES))
        assert play_batches(stored[name], theirs, 40, seed=None)
