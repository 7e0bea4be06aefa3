"""Envs of other interfaces as Gymnasium envs, and vector envs for other frameworks."""

from envbatch.adapters._dm_env import from_dm_env
from envbatch.adapters._gym import from_gym
from envbatch.adapters._outward import to_dm_env, to_sb3, to_torch, to_torchrl

__all__ = ["from_dm_env", "from_gym", "to_dm_env", "to_sb3", "to_torch", "to_torchrl"]
