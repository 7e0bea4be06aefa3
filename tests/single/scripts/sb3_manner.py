"""Knows nothing of envbatch."""

import sys

from stable_baselines3 import A2C
from stable_baselines3.common import vec_env
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

if __name__ == "__main__":
    kind = getattr(vec_env, sys.argv[2])
    if sys.argv[1] == "atari":
        games = make_atari_env("ale_py:BreakoutNoFrameskip-v4", 2, seed=0, vec_env_cls=kind)
        envs, policy = vec_env.VecFrameStack(games, 4), "CnnPolicy"
    else:
        envs = vec_env.VecNormalize(make_vec_env("Pendulum-v1", 2, seed=0, vec_env_cls=kind))
        policy = "MlpPolicy"
    agent = A2C(policy, envs, seed=0, device="cpu").learn(600)
    for episode in agent.ep_info_buffer:
        print("return", episode["r"])
    print("evaluation", evaluate_policy(agent, envs, 2, deterministic=False))
    print("weights", sum(each.sum().item() for each in agent.policy.parameters()))
    envs.close()
