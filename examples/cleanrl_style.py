"""An actor-critic in one file, in the style of CleanRL: python cleanrl_style.py [STEPS]"""

import sys

import envbatch
import numpy as np
import torch
from envbatch import wrappers
from envbatch.adapters import to_torch
from torch import nn

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 500_000
NUM_ENVS, ROLLOUT, GAMMA = 64, 16, 0.99

episodes = wrappers.RecordEpisodeStatistics(envbatch.make_vec("CartPole-v1", NUM_ENVS))
envs = to_torch(wrappers.NormalizeReward(wrappers.NormalizeObservation(episodes), GAMMA))
torch.manual_seed(0)
network = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 3))  # two logits and a value
optimiser = torch.optim.Adam(network.parameters(), 3e-3)

observations, _ = envs.reset(seed=0)
ended = torch.zeros(NUM_ENVS, dtype=torch.bool)
for _ in range(STEPS // (NUM_ENVS * ROLLOUT)):
    rollout = []
    for _ in range(ROLLOUT):
        outputs = network(observations)
        policy = torch.distributions.Categorical(logits=outputs[:, :2])
        actions, is_real = policy.sample(), ~ended  # the step after an ending only resets
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        ended = terminated | truncated
        rollout.append((policy.log_prob(actions), outputs[:, 2], rewards, terminated, is_real))

    loss, returns = 0, network(observations)[:, 2].detach()
    for log_prob, value, reward, terminated, is_real in reversed(rollout):
        returns = reward + GAMMA * returns * ~terminated
        advantage = returns - value
        loss += ((advantage**2 / 2 - log_prob * advantage.detach()) * is_real).mean()
        # A reset step starts from the last observation, whose value a truncated episode needs.
        returns = torch.where(is_real, returns, value.detach())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

print(f"The mean return of the last episodes is {np.mean(episodes.return_queue):.0f}.")
