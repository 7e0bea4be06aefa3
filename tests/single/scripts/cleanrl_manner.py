"""Knows nothing of envbatch. Its policy learns, so a difference in any step shows."""

import sys

import gymnasium as gym
import numpy as np

KIND, VECTOR, STEPS = sys.argv[1], sys.argv[2], int(sys.argv[3])


def cartpole():
    return gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))


def mujoco():
    env = gym.wrappers.FlattenObservation(gym.make("Hopper-v5"))
    env = gym.wrappers.ClipAction(gym.wrappers.RecordEpisodeStatistics(env))
    env = gym.wrappers.NormalizeObservation(env)
    env = gym.wrappers.TransformObservation(env, lambda x: x.clip(-10, 10), env.observation_space)
    return gym.wrappers.TransformReward(
        gym.wrappers.NormalizeReward(env), lambda r: r.clip(-10, 10)
    )


def atari():
    from stable_baselines3.common import atari_wrappers as atari

    env = gym.wrappers.RecordEpisodeStatistics(gym.make("ale_py:BreakoutNoFrameskip-v4"))
    env = atari.EpisodicLifeEnv(atari.MaxAndSkipEnv(atari.NoopResetEnv(env)))
    env = gym.wrappers.ResizeObservation(atari.ClipRewardEnv(atari.FireResetEnv(env)), (84, 84))
    return gym.wrappers.FrameStackObservation(gym.wrappers.GrayscaleObservation(env), 4)


if __name__ == "__main__":
    np.random.seed(1)
    envs = getattr(gym.vector, VECTOR)([globals()[KIND]] * 2)
    is_discrete = isinstance(envs.single_action_space, gym.spaces.Discrete)
    outputs = envs.single_action_space.n if is_discrete else envs.single_action_space.shape[0]
    weights = np.zeros((np.prod(envs.single_observation_space.shape), outputs))
    observations, _ = envs.reset(seed=1)
    for _ in range(STEPS):
        features = observations.reshape(2, -1) / np.sqrt(len(weights)) / observations.max().clip(1)
        noise = np.random.normal(size=(2, outputs))
        scores = features @ weights + noise
        observations, rewards, _, _, info = envs.step(scores.argmax(1) if is_discrete else scores)
        weights += 0.01 * features.T @ (noise * rewards[:, None])
        if "episode" in info:
            print("return", info["episode"]["r"][info["_episode"]].tolist())
    print("weights", weights.sum())
    envs.close()
