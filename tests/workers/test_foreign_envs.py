"""Envs with the dm_env or the old Gym interface."""

import gymnasium
import numpy as np
import pytest
from envbatch import ProcessVectorEnv
from envbatch._tools.check.compare import SideBySide
from envbatch.adapters import from_dm_env, from_gym
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import TimeLimit
from support import assert_same


def assert_equals_sync(make, steps=25):
    env_fns, mode = [lambda: TimeLimit(make(), 10)] * 2, AutoresetMode.SAME_STEP
    ours = ProcessVectorEnv(env_fns, autoreset_mode=mode, num_workers=2)
    played = SideBySide(ours, SyncVectorEnv(env_fns, autoreset_mode=mode), 0).play(steps, seed=3)
    assert played.terminations + played.truncations >= 4


def test_deepmind_control(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    suite = pytest.importorskip("dm_control.suite")

    def make():
        from dm_control import suite

        return from_dm_env(suite.load("cartpole", "swingup", {"time_limit": 0.08}))

    assert_equals_sync(make)
    env, original = make(), suite.load("cartpole", "swingup", {"time_limit": 0.08, "random": 5})
    assert_same(env.reset(seed=5)[0], dict(original.reset().observation))
    for _ in range(8):
        result, expected = env.step(np.ones(1)), original.step(np.ones(1))
        assert_same(result[:2], (dict(expected.observation), float(expected.reward)))
        assert result[0] in env.observation_space
    assert result[2:4] == (False, True)


def catch(seed):
    from bsuite.environments.catch import Catch

    return Catch(seed=seed)


def test_bsuite():
    assert_equals_sync(lambda: from_dm_env(catch))
    env, original = from_dm_env(catch), catch(4)
    assert_same(env.reset(seed=4)[0], original.reset().observation)
    for _ in range(9):
        result, expected = env.step(2), original.step(2)
        assert_same(result[:2], (expected.observation, expected.reward))
    assert (result[2:4], env.action_space) == ((True, False), gymnasium.spaces.Discrete(3))
    with pytest.warns(UserWarning, match="Catch cannot be seeded"):
        from_dm_env(catch(0)).reset(seed=1)


def small_crafter(seed):
    import crafter

    return crafter.Env(area=(16, 16), length=7, seed=seed)


def test_crafter():
    assert_equals_sync(lambda: from_gym(small_crafter), steps=16)
    env, original = from_gym(small_crafter, render_mode="rgb_array"), small_crafter(4)
    assert_same(env.reset(seed=4)[0], original.reset())
    for _ in range(7):
        result = env.step(1)
        assert_same(result[0], original.step(1)[0])
    assert result[2:4] == (False, True)
    assert_same(env.render(), result[0])


@pytest.mark.parametrize(
    ("info", "flags"), [({}, (True, False)), ({"TimeLimit.truncated": True}, (False, True))]
)
def test_an_old_gym_env_with_a_seed_method(info, flags):
    class Old:
        observation_space = action_space = gymnasium.spaces.Discrete(100)

        def seed(self, seed):
            self.start = seed

        def reset(self):
            return self.start

        def step(self, action):
            return action, 1, True, info

    env = from_gym(Old())
    assert env.reset(seed=12) == (12, {})
    assert env.step(3) == (3, 1.0, *flags, info)
