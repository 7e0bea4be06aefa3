"""A TorchRL collector on envbatch, with a random policy: python with_torchrl.py [STEPS]"""

import sys

import envbatch
from envbatch.adapters import to_torchrl
from torchrl.collectors import Collector
from torchrl.envs import RewardSum, TransformedEnv

env = TransformedEnv(to_torchrl(envbatch.make_vec("CartPole-v1", 64)), RewardSum())
env.set_seed(0)
frames = int(sys.argv[1]) if len(sys.argv) > 1 else 40_960
for batch in Collector(env, None, frames_per_batch=4096, total_frames=frames):
    returns = batch["next", "episode_reward"][batch["next", "done"]]
    print(f"{len(returns)} episodes ended, with a mean return of {returns.mean():.1f}.")
