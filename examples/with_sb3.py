"""Stable-Baselines3's PPO on envbatch: python with_sb3.py [STEPS]"""

import sys

import envbatch
from envbatch.adapters import to_sb3
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

envs = VecMonitor(to_sb3(envbatch.make_vec("CartPole-v1", 64)))  # was SB3's make_vec_env
agent = PPO("MlpPolicy", envs, n_steps=32, batch_size=512, learning_rate=1e-3, seed=0, device="cpu")
agent.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
print(f"The mean return is {evaluate_policy(agent, envs, 64)[0]:.0f}.")
