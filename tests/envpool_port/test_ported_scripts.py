"""The ways in which other libraries' scripts use a pool."""

import envbatch.envpool as envpool
import gymnasium
import numpy as np
import pytest


def test_attributes_are_set_and_a_single_envs_wrapper_is_put_on_as_in_cleanrl():
    class Scores(gymnasium.Wrapper):
        scores = 0

        def step(self, action):
            result = super().step(action)
            self.scores += result[4]["reward"]
            return result

    pool = envpool.make("Qbert-v5", "gym", num_envs=2, episodic_life=True, reward_clip=True)
    pool.num_envs = 2
    pool.single_action_space = pool.action_space
    pool.single_observation_space = pool.observation_space
    envs = Scores(pool)
    assert envs.reset()[0].shape == (2, *envs.observation_space.shape) == (2, 4, 84, 84)
    clipped = sum(envs.step(np.array([3, 5]))[1] for _ in range(80))
    assert clipped.min() > 0
    assert (envs.scores == 25 * clipped).all()


def test_gymnasiums_vector_wrappers():
    pool = envpool.make_gymnasium("CartPole-v1", num_envs=2, max_episode_steps=3)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(pool)
    envs.reset()
    for _ in range(7):
        envs.step([0, 1])
    assert list(envs.return_queue) == [3] * 4


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_ended_envs_are_reset_one_by_one_for_stable_baselines():
    from stable_baselines3.common.vec_env import VecEnvWrapper, VecMonitor

    class Adapter(VecEnvWrapper):
        def reset(self):
            return self.venv.reset()[0]

        def step_async(self, actions):
            self.venv.send(actions)

        def step_wait(self):
            observations, rewards, terminated, truncated, _ = self.venv.recv()
            for env in np.flatnonzero(terminated | truncated):
                observations[env] = self.venv.reset(np.array([env]))[0]
            return observations, rewards, terminated | truncated, [{} for _ in rewards]

    pool = envpool.make("CartPole-v1", env_type="gym", num_envs=3, max_episode_steps=4)
    pool.spec.id, pool.num_envs = "CartPole-v1", pool.spec.config.num_envs
    envs = VecMonitor(Adapter(pool))
    envs.reset()
    infos = [info for _ in range(12) for info in envs.step(np.ones(3, int))[3]]
    assert [info["episode"]["r"] for info in infos if info] == [4] * 9
