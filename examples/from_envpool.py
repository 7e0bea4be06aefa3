"""EnvPool's asynchronous Atari loop, moved to envbatch: python from_envpool.py [STEPS]"""

import sys

import envbatch.envpool as envpool  # was import envpool
import numpy as np

envs = envpool.make_gymnasium("Pong-v5", num_envs=16, batch_size=8, seed=0)
envs.async_reset()

random, scores = np.random.default_rng(0), np.zeros(len(envs))
for _ in range((int(sys.argv[1]) if len(sys.argv) > 1 else 20_000) // envs.config["batch_size"]):
    observations, rewards, terminated, truncated, info = envs.recv()
    scores[info["env_id"]] += info["reward"]
    envs.send(random.integers(envs.action_space.n, size=len(rewards)), info["env_id"])
envs.close()
print(f"The mean score so far is {scores.mean():.1f}.")
