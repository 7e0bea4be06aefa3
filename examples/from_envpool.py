"""EnvPool's asynchronous Atari loop, moved to envbatch: python from_envpool.py [STEPS]"""

import sys

import envbatch
import numpy as np

# was envpool.make_gymnasium("Pong-v5", num_envs=16, batch_size=8, seed=0)
envs = envbatch.make_vec("ALE/Pong-v5", 16, preset="envpool", batch_size=8)
envs.async_reset(seed=0)  # the seed is given here

random, scores = np.random.default_rng(0), np.zeros(envs.num_envs)
for _ in range((int(sys.argv[1]) if len(sys.argv) > 1 else 20_000) // envs.batch_size):
    observations, rewards, terminated, truncated, info = envs.recv()
    scores[info["env_id"]] += rewards
    # EnvPool's action_space is single_action_space here.
    envs.send(random.integers(envs.single_action_space.n, size=len(rewards)), info["env_id"])
envs.close()
print(f"The mean score so far is {scores.mean():.1f}.")
