"""Envs with the dm_env, the old Gym or the gym3 interface."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from envbatch import Driver, ProcessVectorEnv
from envbatch._tools.check.compare import SideBySide
from envbatch.adapters import from_dm_env, from_gym, from_gym3
from envbatch.replay import Replay
from envbatch.wrappers import RecordEpisodeStatistics
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import TimeLimit
from support import assert_same, random_actions

pytestmark = pytest.mark.thorough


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


def procgen(seed, **arguments):
    module = pytest.importorskip("procgen")
    return module.ProcgenGym3Env(4, "bigfish", rand_seed=seed, num_threads=1, **arguments)


def test_procgen_gives_its_own_results_with_no_call_for_each_env(monkeypatch):
    envs, original = from_gym3(procgen, key="rgb", render_mode="rgb_array"), procgen(5)
    assert envs.single_observation_space == gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8)
    assert envs.single_action_space == gymnasium.spaces.Discrete(15)
    before, _ = envs.reset(seed=5)
    assert_same(before, original.observe()[1]["rgb"])
    envs.inner.get_info, endings = None, 0
    for actions in random_actions(envs, 250):
        kept, before[...] = before.copy(), 0
        pictures, rewards, terminated, truncated, info = envs.step(actions.tolist())
        original.act(actions)
        expected = original.observe()
        assert_same(
            [rewards, {"rgb": pictures}, terminated], [expected[0].astype(float), *expected[1:]]
        )
        assert info["level_seed"].tolist() == [each["level_seed"] for each in original.get_info()]
        for row in np.flatnonzero(terminated):
            assert_same(info["final_obs"][row], kept[row])
            assert_same(info["final_info"]["_prev_level_seed"], terminated)
            endings += 1
        before = pictures
    assert endings >= 4 and not truncated.any() and pictures in envs.observation_space
    assert_same(envs.render(), tuple(pictures))


def test_procgen_resets_and_refuses_misuse():
    envs = from_gym3(procgen(0))
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0] * 4)
    with pytest.warns(UserWarning, match="cannot be seeded once it is made"):
        levels = envs.reset(seed=1)[1]["level_seed"]
    with pytest.raises(ValueError, match="env 2 got action -1"):
        envs.step([0, 0, -1, 0])
    assert not envs.step([4] * 4)[2].any()
    with pytest.raises(ValueError, match="cannot reset only some"):
        envs.reset(options={"reset_mask": np.arange(4) == 0})
    observations, info = envs.reset()
    assert (info["level_seed"] != levels).all() and observations in envs.observation_space
    envs.close()
    with pytest.raises(gymnasium.error.ClosedEnvironmentError):
        envs.step([0] * 4)
    with pytest.raises(ValueError, match=r"no key 'image'. Its keys are \['rgb'\]"):
        from_gym3(procgen, key="image")


def test_procgen_under_wrappers_and_into_replay():
    envs = RecordEpisodeStatistics(from_gym3(procgen, key="rgb"))
    driver, replay = Driver(envs, seed=2**40), Replay(envs, 2000)
    driver.on_step(replay.add)
    driver.run(lambda _: [7] * 4, episodes=3)
    assert len(envs.length_queue) >= 3 and replay.sample(8).observation.shape == (8, 64, 64, 3)
    large = from_gym3(procgen(0, render_mode="rgb_array"), render_mode="rgb_array")
    large.reset()
    assert [each.shape for each in large.render()] == [(512, 512, 3)] * 4


class Tally:
    """A gym3 env in Python that reuses its arrays. An episode ends when its sum reaches 5."""

    num = 2
    ob_space = SimpleNamespace(eltype=SimpleNamespace(dtype_name="float32"), shape=(1,))
    ac_space = SimpleNamespace(eltype=SimpleNamespace(dtype_name="int8", n=3), shape=(2,))

    def __init__(self, seed):
        self.seed, self.sums, self.is_first = seed, np.zeros((2, 1), np.float32), np.ones(2, bool)

    def act(self, actions):
        assert actions.dtype == np.int8
        self.sums[:, 0] += actions.sum(axis=1)
        self.is_first[:] = self.sums[:, 0] >= 5
        self.sums[self.is_first] = 0

    def observe(self):
        return self.sums[:, 0], self.sums, self.is_first

    def get_info(self):
        return [{"seed": self.seed}, {}]


def test_a_gym3_env_in_python():
    envs = from_gym3(Tally)
    assert envs.single_action_space == gymnasium.spaces.MultiDiscrete([3, 3])
    assert envs.reset(seed=3)[1]["seed"][0] == 3
    first, second = (envs.step([[2, 1], [0, 1]]) for _ in range(2))
    assert (first[0].tolist(), second[0].tolist()) == ([[3], [1]], [[0], [2]])
    assert (first[2].tolist(), second[2].tolist()) == ([False, False], [True, False])
    assert second[4]["final_obs"][0] == 3 and second[4]["final_info"]["seed"].tolist() == [3, 0]
    assert not envs.reset()[0].any()

    fixed = from_gym3(Tally(0))
    fixed.reset()
    fixed.step([[1, 1]] * 2)
    with pytest.raises(RuntimeError, match="cannot be reset once it has acted"):
        fixed.reset()
    with pytest.raises(TypeError, match="must be a gym3 env"):
        from_gym3(gymnasium.make("CartPole-v1"))
